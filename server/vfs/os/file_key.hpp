#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/vfs/os/file_system.hpp"

namespace keyhole::server {

/// One file, for as long as it exists. The generation tells it from others that had its inode.
struct FileId {
  std::uint64_t inode = 0;
  std::uint64_t generation = 0;

  friend auto operator<=>(const FileId&, const FileId&) = default;
  struct Hash {
    std::size_t operator()(const FileId& id) const noexcept { return id.inode ^ id.generation; }
  };
};

/// The kernel's own handle for a file, by which a privileged process can open it.
struct KernelHandle {
  static constexpr std::size_t max_size = 20;

  /// With O_PATH. `mount` is open on any file of the same mount. Sets errno on failure.
  io::FileDescriptor open(int mount) const noexcept;

  std::uint8_t type = 0;
  std::uint8_t size = 0;  ///< 0 if the file has none that fits
  std::array<std::byte, max_size> bytes{};
};

/// All that is needed to find a file again from its NFS handle.
struct FileKey {
  /// Of the file that `descriptor` is open on, even with O_PATH. Throws FsError.
  static FileKey of(int descriptor, std::uint64_t inode, const FileSystem& system);

  FileId id;
  KernelHandle kernel;
};

}  // namespace keyhole::server
