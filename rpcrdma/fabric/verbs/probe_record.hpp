#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "keyhole/rpcrdma/fabric/seam/window_probe.hpp"

/// Passes the findings of a probe on to the user's later processes, since each probe provokes
/// access errors that drivers log and count. Safety rests on the findings, so they are kept only in
/// a folder that nobody else can write to. Without one, each process probes.
namespace keyhole::fabric::verbs {

struct ProbeRecord {
  std::string identity;                    ///< of the device, its firmware and its driver
  std::optional<WindowFindings> findings;  ///< nothing if the probe failed
  TimePoint expiry;

  std::vector<std::byte> encode() const;
  /// Returns an empty record unless `bytes` are a whole one, of this format.
  static ProbeRecord decode(std::span<const std::byte> bytes);
};

/// Returns an empty record if there is none that can be trusted.
ProbeRecord load_probe_record(const std::string& name);
void save_probe_record(const std::string& name, const ProbeRecord& record);

}  // namespace keyhole::fabric::verbs
