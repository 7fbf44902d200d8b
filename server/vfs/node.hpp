#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "keyhole/server/vfs/os/file_key.hpp"

namespace keyhole::server {

/// A path to the very file that `descriptor` is open on, for the system calls that take no
/// descriptor. It is not followed any further if that is a symbolic link.
inline std::string path_through_proc(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

/// As fstat(). But on a file system that other machines can change, the kernel must ask it anew,
/// and so also drops the pages that it has cached of a file that has changed.
int current_status(int descriptor, const FileSystem& system, struct stat& status) noexcept;

/// A file inside an export, held by an O_PATH descriptor. Everything done to it goes through that
/// descriptor, so nothing that happens to its name meanwhile can redirect the request.
struct Node {
  /// Throws FsError.
  Node(io::FileDescriptor opened, std::string location, const FileSystem& system);

  FileId id() const noexcept { return key.id; }
  bool is_directory() const noexcept { return S_ISDIR(status.st_mode); }
  bool is_regular() const noexcept { return S_ISREG(status.st_mode); }
  bool is_link() const noexcept { return S_ISLNK(status.st_mode); }
  bool is_root() const noexcept { return path == "."; }

  /// Reads the status again, and returns whether it could.
  bool refresh() noexcept { return ::fstat(descriptor.get(), &status) == 0; }
  std::string self() const { return path_through_proc(descriptor.get()); }
  /// Opens it without O_PATH, with the thread's current rights. Only for files and directories.
  io::FileDescriptor reopen(int flags) const;

  io::FileDescriptor descriptor;
  struct stat status{};
  FileKey key;
  /// Relative to the export's root, as of when the file was found. May be empty for a non-directory
  /// that was found by its kernel handle.
  std::string path;
  /// The uid that created the file, if an unprivileged server could not make that user its owner.
  std::optional<std::uint32_t> creator;
};

/// Returns `node`, or throws FsError if it is not a directory.
Node as_directory(Node node);

}  // namespace keyhole::server
