#pragma once

#include <sys/stat.h>

#include <string>

#include "keyhole/rpcrdma/io/file_descriptor.hpp"
#include "keyhole/server/handles.hpp"

namespace keyhole::server {

nfs3::Attributes to_attributes(const struct stat& status) noexcept;

/// A file inside the export, held by an O_PATH descriptor. Everything done to it goes through that
/// descriptor, so nothing that happens to its name meanwhile can redirect the request.
struct Node {
  /// Throws Refusal.
  Node(io::FileDescriptor opened, std::string location);

  bool is_directory() const noexcept { return S_ISDIR(status.st_mode); }
  bool is_regular() const noexcept { return S_ISREG(status.st_mode); }
  bool is_link() const noexcept { return S_ISLNK(status.st_mode); }

  nfs3::Attributes attributes() const noexcept { return to_attributes(status); }
  /// Reads the status again. Returns nothing if that fails.
  std::optional<nfs3::Attributes> refresh() noexcept;

  /// A path to this very file, for the system calls that take no descriptor. It is not followed any
  /// further if the file is a symbolic link.
  std::string self() const { return "/proc/self/fd/" + std::to_string(descriptor.get()); }

  /// Opens it for real, with the thread's current rights. Only for files and directories.
  io::FileDescriptor reopen(int flags) const;

  io::FileDescriptor descriptor;
  struct stat status{};
  FileId id;
  std::string path;  ///< from the export's root, when it was found
};

}  // namespace keyhole::server
