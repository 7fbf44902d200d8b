#pragma once

#include <string>

#include "keyhole/client/options.hpp"

/// The local side of mounting. Everything here throws std::system_error.
namespace keyhole::tools {

/// `name` is a namespace's file, or the ID of a process that is in it.
void enter_mount_namespace(const std::string& name);

/// Gives the folder's real path, and clears it of any mount of ours whose process has died. It
/// refuses one that has `source` on it already.
std::string prepare_mount_point(const std::string& directory, const std::string& source);

/// Changes the kernel's flags of a mount. As on NFS, any other option in `list` must be one that
/// the mount has already.
void remount(const std::string& directory, const ClientOptions& options, const std::string& list);

}  // namespace keyhole::tools
