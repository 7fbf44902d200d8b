#include "keyhole/client/tools/local_io.hpp"

#include <cerrno>

#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// An interrupted call has moved nothing.
std::size_t moved(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno != EINTR) throw_if(errno_error(errno));
  return 0;
}

}  // namespace

int check(int result) {
  if (result < 0) throw_if(errno_error(errno));
  return result;
}

std::size_t read_all(int descriptor, Extent buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t result = ::read(descriptor, &buffer[filled], buffer.size() - filled);
    if (result == 0) break;
    filled += moved(result);
  }
  return filled;
}

void write_all(int descriptor, std::span<const std::byte> data,
               std::optional<std::uint64_t> offset) {
  for (std::size_t done = 0; done < data.size();) {
    const auto rest = data.subspan(done);
    done += moved(
        offset ? ::pwrite(descriptor, rest.data(), rest.size(), static_cast<off_t>(*offset + done))
               : ::write(descriptor, rest.data(), rest.size()));
  }
}

}  // namespace keyhole::tools
