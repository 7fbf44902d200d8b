#include "keyhole/server/node.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "keyhole/server/refusal.hpp"

namespace keyhole::server {
namespace {

nfs3::FileType type_of(mode_t mode) noexcept {
  switch (mode & S_IFMT) {
    case S_IFDIR: return nfs3::FileType::directory;
    case S_IFBLK: return nfs3::FileType::block_device;
    case S_IFCHR: return nfs3::FileType::character_device;
    case S_IFLNK: return nfs3::FileType::symbolic_link;
    case S_IFSOCK: return nfs3::FileType::socket;
    case S_IFIFO: return nfs3::FileType::fifo;
    default: return nfs3::FileType::regular;
  }
}

nfs3::Time to_time(const timespec& time) noexcept {
  return {static_cast<std::uint32_t>(time.tv_sec), static_cast<std::uint32_t>(time.tv_nsec)};
}

}  // namespace

nfs3::Attributes to_attributes(const struct stat& status) noexcept {
  return {.type = type_of(status.st_mode),
          .mode = status.st_mode & ALLPERMS,
          .links = static_cast<std::uint32_t>(status.st_nlink),
          .uid = status.st_uid,
          .gid = status.st_gid,
          .size = static_cast<std::uint64_t>(status.st_size),
          .used = static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE,
          .device_major = major(status.st_rdev),
          .device_minor = minor(status.st_rdev),
          .filesystem_id = status.st_dev,
          .file_id = status.st_ino,
          .accessed = to_time(status.st_atim),
          .modified = to_time(status.st_mtim),
          .changed = to_time(status.st_ctim)};
}

Node::Node(io::FileDescriptor opened, std::string location)
    : descriptor(std::move(opened)), path(std::move(location)) {
  check(::fstat(descriptor.get(), &status));
  id = FileId::of(descriptor.get(), status.st_ino);
}

std::optional<nfs3::Attributes> Node::refresh() noexcept {
  if (::fstat(descriptor.get(), &status) != 0) return std::nullopt;
  return attributes();
}

io::FileDescriptor Node::reopen(int flags) const {
  // Opening a device would reach outside the export, and opening a FIFO would hang.
  require(is_regular() || is_directory(), nfs3::Status::invalid);
  return io::FileDescriptor(check(::open(self().c_str(), flags | O_CLOEXEC)));
}

}  // namespace keyhole::server
