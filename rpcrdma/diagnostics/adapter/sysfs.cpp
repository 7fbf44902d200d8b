#include "keyhole/rpcrdma/diagnostics/adapter/sysfs.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <set>

namespace keyhole::diagnostics {
namespace {

namespace fs = std::filesystem;

fs::directory_iterator port_files(const fs::path& device, int port, const char* folder) {
  std::error_code absent;
  return {device / "ports" / std::to_string(port) / folder, absent};
}

// Each driver has names of its own, and some are in CamelCase.
bool counts_errors(std::string name) {
  if (name.ends_with("deferred")) return false;
  constexpr std::array marks{"err", "discard", "drop",    "nak",    "retr",  "rnr",
                             "dup", "out_of",  "timeout", "downed", "exceed"};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return std::ranges::any_of(
      marks, [&](const char* mark) { return name.find(mark) != std::string::npos; });
}

}  // namespace

std::vector<std::string> gid_types(const fs::path& device, int port) {
  std::set<std::string> types;
  for (const fs::path& entry : port_files(device, port, "gid_attrs/types")) {
    std::ifstream file(entry);  // an unused entry fails to be read
    if (std::string type; std::getline(file, type)) types.insert(type);
  }
  return {types.begin(), types.end()};
}

PortCounters error_counters(const fs::path& device, int port) {
  PortCounters counters;
  for (const char* folder : {"counters", "hw_counters"}) {
    for (const fs::path& entry : port_files(device, port, folder)) {
      std::uint64_t value = 0;
      if (counts_errors(entry.filename()) && std::ifstream(entry) >> value)
        counters[entry.filename()] = value;
    }
  }
  return counters;
}

PortCounters growth(const PortCounters& before, const PortCounters& after) {
  PortCounters grown;
  for (const auto& [name, value] : after) {
    const auto old = before.find(name);
    if (old != before.end() && value > old->second) grown[name] = value - old->second;
  }
  return grown;
}

}  // namespace keyhole::diagnostics
