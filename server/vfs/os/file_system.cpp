#include "keyhole/server/vfs/os/file_system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

namespace keyhole::server {
namespace {

constexpr std::uint32_t bcachefs_magic = 0xCA451A4E;
constexpr std::uint32_t zfs_magic = 0x2FC12FC1;

// Being a mount's root is not enough: a bind mount shows only part of its file system.
bool is_file_system_root(int directory) {
  struct statx status{};
  if (::statx(directory, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) != 0 ||
      (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) {
    return false;
  }
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::uint64_t id = 0;
    std::string parent;
    std::string device;
    std::string root;
    std::istringstream(line) >> id >> parent >> device >> root;
    if (id == status.stx_mnt_id) return root == "/";
  }
  return false;
}

bool kernel_is_before(const char* version) {
  utsname system{};
  return ::uname(&system) != 0 ||
         ::strverscmp(static_cast<const char*>(system.release), version) < 0;
}

}  // namespace

FileSystem FileSystem::of(int directory) {
  struct statfs system{};
  ::fstatfs(directory, &system);
  switch (system.f_type) {
    case EXT4_SUPER_MAGIC:
      return {.exported_whole = is_file_system_root(directory), .syncs_as_a_whole = true};
    // Its syncfs() flushes the disk's cache only if the log has something to write.
    case XFS_SUPER_MAGIC: return {.exported_whole = is_file_system_root(directory)};
    case BTRFS_SUPER_MAGIC: return {};  // its other subvolumes are outside
    case TMPFS_MAGIC:
      return {.in_memory = true,
              .stable_offsets = !kernel_is_before("6.14"),
              .exported_whole = is_file_system_root(directory)};
    case RAMFS_MAGIC: return {.in_memory = true, .stable_offsets = false};
    case FUSE_SUPER_MAGIC:
      return {
          .local = false, .lasting_handles = false, .plain_inodes = false, .stable_offsets = false};
    case OVERLAYFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case bcachefs_magic:
    case zfs_magic: return {.plain_inodes = false, .stable_offsets = false};
    default: return {.local = false, .plain_inodes = false, .stable_offsets = false};
  }
}

}  // namespace keyhole::server
