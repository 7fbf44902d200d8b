#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

/// What sysfs says of a port. `device` is the device's folder there. Whatever cannot be read is
/// left out.
namespace keyhole::diagnostics {

/// Those in its GID table, such as "RoCE v2".
std::vector<std::string> gid_types(const std::filesystem::path& device, int port);

using PortCounters = std::map<std::string, std::uint64_t>;

/// The counters of errors, retries and dropped packets.
PortCounters error_counters(const std::filesystem::path& device, int port);

/// By how much each counter that grew has grown.
PortCounters growth(const PortCounters& before, const PortCounters& after);

}  // namespace keyhole::diagnostics
