#pragma once

#include <string>

namespace keyhole::fuse {

/// A descriptor for /proc as this process saw it at the first call. The pids in FUSE requests
/// belong to that /proc, even after the process has entered the mount namespace of a container.
int proc_directory();

/// The contents of a file under that /proc. Empty if it is missing, or hidden from this process.
std::string read_proc(const std::string& path);

}  // namespace keyhole::fuse
