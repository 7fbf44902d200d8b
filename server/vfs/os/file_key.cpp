#include "keyhole/server/vfs/os/file_key.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "keyhole/server/vfs/fs_error.hpp"
#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::server {
namespace {

// AT_HANDLE_FID, from Linux 6.5: a handle that identifies a file, but cannot open it.
constexpr int only_to_identify = 0x200;
constexpr int overlay_handle_type = 0xf8;

class NativeHandle {
 public:
  file_handle* get() noexcept { return reinterpret_cast<file_handle*>(storage_.data()); }
  std::span<std::byte> bytes() noexcept {
    return std::span(storage_).subspan(sizeof(file_handle), get()->handle_bytes);
  }

  // A transient failure throws, because a fallback would give the file another identity.
  bool fetch(int descriptor, int flags) {
    get()->handle_bytes = MAX_HANDLE_SZ;
    int mount = 0;
    if (::name_to_handle_at(descriptor, "", get(), &mount, AT_EMPTY_PATH | flags) == 0) return true;
    check(errno == ENOMEM || errno == EIO ? -1 : 0);
    return false;
  }

 private:
  alignas(file_handle) std::array<std::byte, sizeof(file_handle) + MAX_HANDLE_SZ> storage_{};
};

std::uint64_t time_of_birth(int descriptor) {
  struct statx status{};
  check(::statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status));
  if ((status.stx_mask & STATX_BTIME) == 0) return 0;
  return (static_cast<std::uint64_t>(status.stx_btime.tv_sec) << 32U) | status.stx_btime.tv_nsec;
}

}  // namespace

io::FileDescriptor KernelHandle::open(int mount) const noexcept {
  NativeHandle native;
  native.get()->handle_type = type;
  native.get()->handle_bytes = size;
  std::copy_n(bytes.begin(), size, native.bytes().begin());
  return io::FileDescriptor(::open_by_handle_at(mount, native.get(), O_PATH | O_CLOEXEC));
}

// The kernel's handle holds the generation, and asking for it needs no privilege.
FileKey FileKey::of(int descriptor, std::uint64_t inode, const FileSystem& system) {
  NativeHandle native;
  if (system.lasting_handles && native.fetch(descriptor, 0)) {
    FileKey key{{inode, hash(native.bytes())}};
    const int type = native.get()->handle_type;
    if (native.bytes().size() <= KernelHandle::max_size && type >= 0 && type <= UINT8_MAX) {
      key.kernel = {static_cast<std::uint8_t>(type),
                    static_cast<std::uint8_t>(native.bytes().size())};
      std::ranges::copy(native.bytes(), key.kernel.bytes.begin());
    }
    return key;
  }
  // On overlayfs this names the lower file even after a copy-up, which changes the time of birth.
  if (system.lasting_handles && native.fetch(descriptor, only_to_identify) &&
      native.get()->handle_type == overlay_handle_type) {
    return {{inode, hash(native.bytes())}};
  }
  return {{inode, time_of_birth(descriptor)}};
}

}  // namespace keyhole::server
