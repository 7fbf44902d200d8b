#pragma once

#include <string>

namespace keyhole::fuse {

/// The /proc that this process saw at the first call. FUSE names callers by the pids of that one,
/// even after the process has entered the mount namespace of a container.
int proc_directory();

/// A file under it. Empty if that is not there, or is hidden from this process.
std::string read_proc(const std::string& path);

}  // namespace keyhole::fuse
