#include "keyhole/client/tools/local_io.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "keyhole/client/core/links.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::tools {
namespace {

// An interrupted call has moved nothing.
std::size_t moved(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno != EINTR) throw LocalError(errno_error(errno));
  return 0;
}

}  // namespace

int check(int result) {
  if (result < 0) throw LocalError(errno_error(errno));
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

void write_all(int descriptor, std::span<const std::byte> data) {
  while (!data.empty()) data = data.subspan(moved(::write(descriptor, data.data(), data.size())));
}

mode_t current_umask() {
  const mode_t mask = ::umask(0);
  ::umask(mask);
  return mask;
}

bool is_ready(int descriptor, short events) noexcept {
  pollfd request{.fd = descriptor, .events = events};
  return ::poll(&request, 1, 0) > 0;
}

std::optional<int> descriptor_named_by(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path link = fs::absolute(path, error);
  for (int links = 0; links < max_links_followed && fs::is_symlink(link, error); ++links) {
    if (fs::equivalent(link.parent_path(), "/proc/self/fd", error)) {
      const int descriptor = std::stoi(link.filename());
      // One that closes on exec was not inherited: it is this program's own.
      if (::fcntl(descriptor, F_GETFD) != 0) throw LocalError(errno_error(EBADF));
      return descriptor;
    }
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  return std::nullopt;
}

}  // namespace keyhole::tools
