#include "keyhole/server/vfs/node.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {

int current_status(int descriptor, const FileSystem& system, struct stat& status) noexcept {
  if (system.local) return ::fstat(descriptor, &status);
  struct statx fresh{};
  if (::statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &fresh) != 0)
    return -1;
  const auto time = [](const statx_timestamp& stamp) {
    return timespec{stamp.tv_sec, stamp.tv_nsec};
  };
  status = {};
  status.st_dev = makedev(fresh.stx_dev_major, fresh.stx_dev_minor);
  status.st_ino = fresh.stx_ino;
  status.st_nlink = fresh.stx_nlink;
  status.st_mode = fresh.stx_mode;
  status.st_uid = fresh.stx_uid;
  status.st_gid = fresh.stx_gid;
  status.st_rdev = makedev(fresh.stx_rdev_major, fresh.stx_rdev_minor);
  status.st_size = static_cast<off_t>(fresh.stx_size);
  status.st_blksize = fresh.stx_blksize;
  status.st_blocks = static_cast<blkcnt_t>(fresh.stx_blocks);
  status.st_atim = time(fresh.stx_atime);
  status.st_mtim = time(fresh.stx_mtime);
  status.st_ctim = time(fresh.stx_ctime);
  return 0;
}

Node::Node(io::FileDescriptor opened, std::string location, const FileSystem& system)
    : descriptor(std::move(opened)), path(std::move(location)) {
  check(current_status(descriptor.get(), system, status));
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
