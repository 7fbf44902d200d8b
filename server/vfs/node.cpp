#include "keyhole/server/vfs/node.hpp"

#include <fcntl.h>

#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {

Node::Node(io::FileDescriptor opened, std::string location, const FileSystem& system)
    : descriptor(std::move(opened)), path(std::move(location)) {
  check(::fstat(descriptor.get(), &status));
  key = FileKey::of(descriptor.get(), status.st_ino, system);
}

io::FileDescriptor Node::reopen(int flags) const {
  // Opening a device would reach outside the export, and opening a FIFO would hang.
  require(is_regular() || is_directory(), EINVAL);
  // O_NONBLOCK: if a local program holds a lease, the client gets JUKEBOX instead of a wait.
  return io::FileDescriptor(check(::open(self().c_str(), flags | O_NONBLOCK | O_CLOEXEC)));
}

Node as_directory(Node node) {
  require(node.is_directory(), ENOTDIR);
  return node;
}

}  // namespace keyhole::server
