#pragma once

#include <string>
#include <vector>

#include "keyhole/client/url.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"

/// What `keyhole doctor` finds out.
namespace keyhole::tools {

struct DeviceReport {
  struct Strategy {
    std::string name;
    std::optional<StrategyProfile> profile;  ///< nothing if the device cannot do it
  };

  fabric::Kind fabric = fabric::Kind::iwarp;
  fabric::verbs::DeviceListing listing;
  Pinning pinning = Pinning::on_demand;
  Capabilities capabilities;
  std::vector<Strategy> strategies;  ///< none if it could not connect to itself
  std::vector<Route> routes;         ///< of `auto`, under the options that were given
  std::string problem;               ///< with its remedy
};

/// Why the device cannot be used, with the remedy. Empty if its listing shows no reason.
std::string obstacle_to(const fabric::verbs::DeviceListing& device);

/// Each RDMA device, and then `iwarp` with either pinning. Each is connected to itself.
std::vector<DeviceReport> examine_devices(const ClientOptions& options);

struct Step {
  enum class Result : std::uint8_t { ok, failed, skipped };

  std::string name;
  Result result = Result::skipped;
  std::string detail;  ///< what was found, or what went wrong and what to do about it
};

const char* to_string(Step::Result result) noexcept;

/// From name resolution to a first READ. Steps after one that fails are skipped. With several
/// paths, a step named "path" follows for each.
std::vector<Step> examine_server(const Url& url);

}  // namespace keyhole::tools
