#include "keyhole/client/fuse/device.hpp"

#include <linux/fuse.h>
#include <unistd.h>

#include "keyhole/client/fuse/operations.hpp"

namespace keyhole::fuse {
namespace {

constexpr std::size_t write_header_size = sizeof(fuse_in_header) + sizeof(fuse_write_in);

// The server clears set-ID bits on a write or a chown. Without FUSE_HANDLE_KILLPRIV the kernel
// tries a chmod of its own, which only the file's owner may do, and without its second version the
// kernel asks for security.capability before every write. libfuse 3.14 offers neither.
ssize_t write_reply(int device, iovec* pieces, int count, void* context) {
  std::atomic<bool>& negotiating = static_cast<FileSystem*>(context)->negotiating;
  const bool is_notice = static_cast<const fuse_out_header*>(pieces[0].iov_base)->unique == 0;
  if (!is_notice && negotiating && negotiating.exchange(false) && count > 1) {
    static_cast<fuse_init_out*>(pieces[1].iov_base)->flags |=
        FUSE_HANDLE_KILLPRIV | FUSE_HANDLE_KILLPRIV_V2;
  }
  return ::writev(device, pieces, count);
}

}  // namespace

RequestReader::RequestReader(client::Session& home, client::DataLoops& loops)
    : memory_(home, loops, max_write), request_(write_header_size + max_write) {}

int RequestReader::read(int device, fuse_buf& request) {
  std::byte* const start = request_.bytes().data();
  std::byte* const rest = memory_.room().data();
  const std::array pieces{iovec{start, write_header_size}, iovec{rest, max_write}};
  const ssize_t size = ::readv(device, pieces.data(), pieces.size());
  if (size < 0) return -errno;
  request = {.size = static_cast<std::size_t>(size), .mem = start};
  if (request.size > write_header_size &&
      static_cast<const fuse_in_header*>(request.mem)->opcode != FUSE_WRITE) {
    std::copy_n(rest, request.size - write_header_size, start + write_header_size);
  }
  return 0;
}

fuse_custom_io device_io() {
  return {.writev = write_reply,
          .read = [](int device, void* buffer, std::size_t size, void* /*context*/) {
            return ::read(device, buffer, size);
          }};
}

}  // namespace keyhole::fuse
