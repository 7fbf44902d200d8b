// The steps in which this machine connects to itself.

#include <sys/utsname.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "keyhole/client/tools/report.hpp"
#include "keyhole/client/tools/self_test/results.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/registration/strategies/auto/plan.hpp"
#include "keyhole/rpcrdma/diagnostics/adapter/adapter.hpp"
#include "keyhole/rpcrdma/diagnostics/audit/audit.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/data_check.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/fence_check.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/pinning_check.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/scratch_client.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/timings.hpp"
#include "keyhole/version.h"

namespace keyhole::tools::self_test {
namespace {

using diagnostics::Feature;
using diagnostics::Site;
using Names = std::vector<std::string>;

// The functions down to observe_timings() run in a step's process.

Observation observe_devices() {
  Json names = Json::array();
  for (const auto& listing : fabric::verbs::list_devices()) names.push_back(listing.name);
  return {.figures = {{"devices", names}, {"rdma_core", diagnostics::rdma_core_version()}}};
}

Observation observe_adapter(const std::string& name) {
  const auto listings = fabric::verbs::list_devices();
  const auto listing = std::ranges::find(listings, name, &fabric::verbs::DeviceListing::name);
  if (listing == listings.end()) return {.detail = "it is gone", .result = Result::skipped};
  if (!listing->problem.empty())
    return {.detail = obstacle_to(*listing), .result = Result::skipped};

  const diagnostics::Adapter adapter = diagnostics::describe_adapter(*listing);
  Json figures{{"facts",
                {{"driver", adapter.driver},
                 {"firmware", adapter.firmware},
                 {"vendor_id", adapter.vendor_id},
                 {"part_id", adapter.part_id},
                 {"link", adapter.link},
                 {"numa_node", adapter.numa_node ? Json(*adapter.numa_node) : Json()}}},
               {"sysfs", adapter.sysfs_folder},
               {"advertised", adapter.advertised},
               {"ports", Json::array()}};
  for (const auto& [limit, value] : adapter.limits) figures["facts"]["limits"][limit] = value;
  for (const diagnostics::Adapter::Port& port : adapter.ports) {
    const Json facts{{"port", port.number},
                     {"state", port.state},
                     {"mtu", port.mtu},
                     {"gid_types", port.gid_types}};
    figures["ports"].push_back(
        {{"facts", facts}, {"address", port.address ? port.address->host() : ""}});
  }
  return {.figures = figures};
}

Observation observe_feature(const Site& site, Feature feature) {
  using enum diagnostics::FeatureTrial::Outcome;
  const auto [outcome, detail] = diagnostics::try_feature(site, feature);
  const bool fails = outcome == broken && diagnostics::is_relied_on(feature, site.capabilities());
  return {.detail = detail,
          .figures = outcome == untried ? Json() : Json{{"works", outcome == works}},
          .result = fails                ? Result::failed
                    : outcome == untried ? Result::skipped
                                         : Result::ok};
}

// The strategies that have a name, and then the ways that only `auto` takes.
std::vector<StrategyType> ways_on(const Capabilities& device) {
  std::vector<StrategyType> ways;
  for (const StrategyType* type : strategy_types()) {
    if (type->profile(device, {})) ways.push_back(*type);
  }
  for (const StrategyType& way : strategies::strict_ways(device)) {
    if (find_strategy(way.name) == nullptr) ways.push_back(way);
  }
  return ways;
}

Observation observe_ways(const Site& site) {
  const Capabilities device = site.capabilities();
  Json levels = Json::object();
  for (const StrategyType& way : ways_on(device))
    levels[way.name] = to_string(way.profile(device, {})->exposure.safety());
  return {.figures = {{"safety", levels}}};
}

Observation observe_data(const Site& site, const std::string& strategy, Pinning pinning) {
  diagnostics::DataCheck check;
  const diagnostics::ScratchServer server(site, pinning);
  diagnostics::ScratchClient client(server, check.prepare({}, strategy));
  return {.figures = {{"bytes", check.run(client)}}};
}

Observation observe_audit(const Site& site, const std::string& name) {
  const Capabilities device = site.capabilities();
  const std::vector<StrategyType> ways = ways_on(device);
  const auto way = std::ranges::find(ways, name, &StrategyType::name);
  if (way == ways.end()) return {.detail = "the device no longer has it", .result = Result::failed};

  Json observed = Json::object();
  Names faults;
  for (const diagnostics::Finding& finding : diagnostics::audit(site, device, *way)) {
    observed[to_string(finding.attempt)] = to_string(finding.observed);
    if (finding.passes()) continue;
    faults.push_back(fmt::format("{} should be {}, but is {}{}", to_string(finding.attempt),
                                 to_string(finding.claimed), to_string(finding.observed),
                                 finding.obstacle.empty() ? "" : " (" + finding.obstacle + ")"));
  }
  return {.detail = fmt::format("{}", fmt::join(faults, "; ")),
          .figures = observed,
          .result = faults.empty() ? Result::ok : Result::failed};
}

Observation observe_pinning(const Site& site) {
  const diagnostics::PinningFigures found = diagnostics::check_pinning(site);
  return {.detail = fmt::format("{}{} connections fit in {}; {} charged, {} in VmPin",
                                found.ran_out ? "" : "at least ", found.connections,
                                size_text(found.limit), size_text(found.charged),
                                size_text(found.pinned)),
          .figures = {{"limit", found.limit},
                      {"connections", found.connections},
                      {"ran_out", found.ran_out},
                      {"charged", found.charged},
                      {"vm_pin", found.pinned}}};
}

double rounded(strategies::Cost cost) { return std::round(cost.count() * 100) / 100; }

Observation observe_timings(const Site& site) {
  const diagnostics::Timings timings = diagnostics::measure_timings(site);
  const bool has_window = timings.window != strategies::Cost::zero();
  Observation seen{.detail = fmt::format("a registration {:.1f} us", timings.registration.count()),
                   .figures = {{"registration_us", rounded(timings.registration)},
                               {"window_us", has_window ? Json(rounded(timings.window)) : Json()},
                               {"reads", Json::array()}}};
  if (has_window) seen.detail += fmt::format(", a window {:.1f} us", timings.window.count());
  for (const diagnostics::ReadTimings& reads : timings.reads) {
    const diagnostics::ReadTimings::Way* faster = reads.faster_way();
    Json row{{"size", reads.size},
             {"auto", reads.chosen},
             {"faster", faster != nullptr ? Json(faster->name) : Json()}};
    for (const auto& way : reads.ways) row["us"][way.name] = rounded(way.best);
    seen.figures["reads"].push_back(row);
    seen.detail += fmt::format(", a {} read {:.0f} us", size_text(reads.size),
                               reads.chosen_way().best.count());
  }
  return seen;
}

void test_strategies(Steps& steps, const Site& site, bool pages_on_demand) {
  const TestStep probe = steps.run("probe", "", [&] { return observe_ways(site); });
  if (probe.result != Result::ok) return;

  const auto run_traffic = [&](const std::string& name) {
    steps.run("data", name, [&] { return observe_data(site, name, Pinning::pinned); });
    if (pages_on_demand)
      steps.run("on-demand", name, [&] { return observe_data(site, name, Pinning::on_demand); });
    steps.run("fence", name, [&] {
      diagnostics::check_fence(site, name);
      return Observation();
    });
  };
  run_traffic("auto");
  for (const auto& way : probe.figures["safety"].items()) {
    const std::string& name = way.key();
    if (find_strategy(name) != nullptr) run_traffic(name);
    steps.run("audit", name, [&] { return observe_audit(site, name); });
  }
  steps.run("memlock", "", [&] { return observe_pinning(site); });
  steps.run("timings", "", [&] { return observe_timings(site); });
}

// Notes the outcome in `row`, unless another of the device's ports has shown that it works.
TestStep test_feature(Steps& steps, const Site& site, Feature feature, FeatureResult& row) {
  TestStep step = steps.run("feature", row.name, [&] { return observe_feature(site, feature); });
  if (row.works != true) {
    if (step.figures.contains("works")) row.works = step.figures["works"].get<bool>();
    row.detail = step.detail;
  }
  return step;
}

void test_site(PortResults& port, DeviceResults& device, const Site& site, Duration deadline) {
  const auto row = [&](Feature feature) -> FeatureResult& {
    return device.features[static_cast<std::size_t>(feature)];
  };
  Steps steps(device.name, deadline);
  const TestStep first =
      test_feature(steps, site, Feature::self_connection, row(Feature::self_connection));
  if (first.result == Result::ok && first.figures["works"] == false) {
    port.skipped =
        "it cannot connect to itself (" + first.detail + "); test it with a server's URL";
    return;
  }
  if (first.result == Result::ok) {
    for (const Feature feature : std::span(diagnostics::all_features).subspan(1))
      test_feature(steps, site, feature, row(feature));
    steps.run("empty-write", "", [&] {
      diagnostics::check_empty_write(site);
      return Observation();
    });
    test_strategies(steps, site, row(Feature::on_demand_paging).works == true);
  }
  port.steps = steps.all();
}

PortResults test_port(DeviceResults& device, const Json& listed, const std::string& sysfs,
                      Duration deadline) {
  PortResults port{.facts = listed["facts"]};
  const std::optional<io::Address> address = io::Address::parse(listed["address"]);
  if (device.facts["link"] == "none") {
    port.skipped = "it has no reliable connections";
  } else if (port.facts["state"] != "active") {
    port.skipped = "it is not active; check the cable and, on InfiniBand, the subnet manager";
  } else if (!address) {
    port.skipped = "it has no IP address; give one to its network interface";
  } else {
    const int number = port.facts["port"];
    const diagnostics::PortCounters before = diagnostics::error_counters(sysfs, number);
    test_site(port, device, {fabric::Kind::verbs, *address}, deadline);
    port.errors = diagnostics::growth(before, diagnostics::error_counters(sysfs, number));
  }
  return port;
}

DeviceResults test_device(const std::string& name, const TestStep& attributes, Duration deadline) {
  if (attributes.result != Result::ok) return {.name = name, .skipped = attributes.detail};
  const Json& figures = attributes.figures;
  DeviceResults device{.name = name, .facts = figures["facts"]};
  const auto advertised = figures["advertised"].get<std::map<Feature, bool>>();
  for (const Feature feature : diagnostics::all_features) {
    FeatureResult& row = device.features.emplace_back(FeatureResult{to_string(feature)});
    if (advertised.contains(feature)) row.advertised = advertised.at(feature);
  }
  for (const Json& port : figures["ports"])
    device.ports.push_back(test_port(device, port, figures["sysfs"], deadline));
  return device;
}

}  // namespace

Json describe_machine() {
  utsname system{};
  ::uname(&system);
  const std::size_t limit = pin_budget::limit();
  return {{"keyhole", KEYHOLE_VERSION},
          {"kernel", std::data(system.release)},
          {"architecture", std::data(system.machine)},
          {"rdma_core", nullptr},
          {"memlock_limit", limit == SIZE_MAX ? Json() : Json(limit)}};
}

void test_devices(Results& results, Duration deadline) {
  Steps general("this machine", deadline);
  const TestStep listing = general.run("devices", "", observe_devices);
  results.listed_devices = listing.result == Result::ok;
  if (results.listed_devices) {
    if (const Json& version = listing.figures["rdma_core"]; !version.get<std::string>().empty())
      results.machine["rdma_core"] = version;
    for (const std::string& name : listing.figures["devices"].get<Names>()) {
      const TestStep attributes =
          general.run("attributes", name, [&] { return observe_adapter(name); });
      results.devices.push_back(test_device(name, attributes, deadline));
    }
  }
  // What these steps found is in the results already, and the rest of it is addresses.
  std::ranges::copy_if(general.all(), std::back_inserter(results.general),
                       [](const TestStep& step) { return step.result == Result::failed; });
}

std::vector<TestStep> test_iwarp(Duration deadline) {
  Steps steps("iwarp", deadline);
  test_strategies(steps, Site(), /*pages_on_demand=*/true);
  return steps.all();
}

}  // namespace keyhole::tools::self_test
