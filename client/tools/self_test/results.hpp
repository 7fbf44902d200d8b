#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/client/tools/self_test/steps.hpp"
#include "keyhole/rpcrdma/diagnostics/adapter/sysfs.hpp"

/// `keyhole doctor --self-test`.
namespace keyhole::tools::self_test {

struct PortResults {
  Json facts;           ///< its number, state, MTU and GID types
  std::string skipped;  ///< why it was not tested
  std::vector<TestStep> steps;
  diagnostics::PortCounters errors;  ///< that it counted meanwhile
};

struct FeatureResult {
  std::string name;
  std::optional<bool> advertised;  ///< nothing if it has no attribute
  std::optional<bool> works;       ///< nothing if it could not be tried
  std::string detail;
};

struct DeviceResults {
  std::string name;
  std::string skipped;  ///< why it could not be opened, in which case nothing more is known
  Json facts;           ///< its driver, firmware, limits and the like
  std::vector<FeatureResult> features;
  std::vector<PortResults> ports;
};

struct Results {
  Json machine;  ///< the versions, and the memlock limit
  bool listed_devices = false;
  std::vector<TestStep> general;  ///< those that failed, in listing or describing the devices
  std::vector<DeviceResults> devices;
  std::vector<TestStep> iwarp;
  std::vector<TestStep> server;
};

Json describe_machine();
/// Connects each active port to itself.
void test_devices(Results& results, Duration deadline);
/// The same steps, but for the features, over loopback.
std::vector<TestStep> test_iwarp(Duration deadline);

/// Checks data through a scratch file in the URL's folder, and removes that file.
std::vector<TestStep> test_server(Url url, Duration deadline);

bool was_tested(const DeviceResults& device);
bool passed(const Results& results);
/// In plain sentences, of which the first is the verdict.
std::vector<std::string> conclusion(const Results& results);
/// Each step that failed, with its place and its cause.
std::vector<std::string> failures(const Results& results);

std::string to_text(const Results& results);
/// Without addresses, GUIDs or `names`, and without the text of anything that a server said.
Json to_shareable_json(Results results, const std::vector<std::string>& names);

}  // namespace keyhole::tools::self_test
