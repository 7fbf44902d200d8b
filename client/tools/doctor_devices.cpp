#include <algorithm>

#include "keyhole/client/tools/doctor.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"

namespace keyhole::tools {
namespace {

void try_out(DeviceReport& report, const io::Address& address, const ClientOptions& options) {
  Counters counters;
  MemoryRegistry memory;
  io::OwnedLoop loop;
  const fabric::EndpointOptions ends{.counters = &counters, .pinning = report.pinning};
  const fabric::Pair pair(loop, report.fabric, address, ends, ends);
  ProtectionDomain& domain = *pair.owner().domain();
  report.capabilities = domain.capabilities();

  StrategyRequest request = options.rdma.strategy;
  for (const StrategyType* type : strategy_types()) {
    report.strategies.push_back({type->name, type->profile(report.capabilities, request.tuning)});
  }
  request.name = "auto";
  const StrategyContext context{domain, pair.owner(), loop.loop(), memory, request.tuning};
  report.routes = choose_strategy(request, domain).create(context)->routes();
}

}  // namespace

std::string obstacle_to(const fabric::verbs::DeviceListing& device) {
  if (!device.problem.empty()) {
    return device.problem + "; check the permissions of /dev/infiniband";
  }
  if (std::ranges::count(device.ports, "active", &fabric::verbs::DeviceListing::Port::state) == 0) {
    return "no port is active; check the cable, 'ip link' and, on InfiniBand, the subnet manager";
  }
  if (device.addresses.empty()) return "it has no IP address; give one to its network interface";
  return {};
}

std::vector<DeviceReport> examine_devices(const ClientOptions& options) {
  std::vector<DeviceReport> reports;
  for (const fabric::verbs::DeviceListing& device : fabric::verbs::list_devices()) {
    reports.push_back({.fabric = fabric::Kind::verbs,
                       .listing = device,
                       .pinning = options.rdma.pinning.value_or(Pinning::pinned),
                       .problem = obstacle_to(device)});
  }
  for (const Pinning pinning : {Pinning::on_demand, Pinning::pinned}) {
    reports.push_back({.listing = {.name = "iwarp", .iwarp = true, .on_demand_paging = true},
                       .pinning = pinning});
  }

  for (DeviceReport& report : reports) {
    if (!report.problem.empty()) continue;
    const std::vector<io::Address>& addresses = report.listing.addresses;
    try {
      try_out(report, addresses.empty() ? io::Address::loopback() : addresses.front(), options);
    } catch (const std::system_error& failure) {
      report.problem = failure.code().message();
    }
  }
  return reports;
}

}  // namespace keyhole::tools
