#include "support/matrix.hpp"

#include <cstdlib>
#include <map>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

io::Address address_of(const std::string& literal) {
  const auto address = io::Address::parse(literal);
  if (!address) throw std::invalid_argument(literal + " is not an address");
  return *address;
}

Capabilities connect(const Fabric& fabric, std::optional<Pinning> pinning) {
  Counters counters;
  io::OwnedLoop loop;
  const fabric::EndpointOptions options{.counters = &counters, .pinning = pinning};
  return fabric::Pair(loop, fabric.kind, fabric.address, options, options)
      .owner()
      .domain()
      ->capabilities();
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(*-mt-unsafe): no thread sets any
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

const Capabilities& Fabric::capabilities() const {
  static std::map<fabric::Kind, Capabilities> known;
  if (!known.contains(kind)) known[kind] = connect(*this, std::nullopt);
  return known[kind];
}

bool Fabric::can_pin() const {
  return error_of([this] { connect(*this, Pinning::pinned); }) != Errc::unsupported;
}

Fabric loop_fabric() { return {fabric::Kind::loop, address_of("127.0.0.1")}; }
Fabric iwarp_fabric() { return {fabric::Kind::iwarp, address_of("127.0.0.1")}; }

std::vector<Fabric> fabrics() {
  if (const auto address = environment("KEYHOLE_TEST_VERBS")) {
    return {{fabric::Kind::verbs, address_of(*address)}};
  }
  return {loop_fabric(), iwarp_fabric()};
}

std::vector<FabricAndStrategy> fabrics_and_strategies() {
  std::vector<FabricAndStrategy> all;
  for (const Fabric& fabric : fabrics()) {
    for (const StrategyType* type : strategy_types()) {
      if (type->profile(fabric.capabilities(), {})) all.push_back({fabric, type->name});
    }
  }
  return all;
}

std::vector<FabricAndStrategy> fabrics_and_strategies_with_auto() {
  std::vector<FabricAndStrategy> all = fabrics_and_strategies();
  for (const Fabric& fabric : fabrics()) all.push_back({fabric, "auto"});
  return all;
}

std::ostream& operator<<(std::ostream& out, const Fabric& fabric) {
  return out << to_string(fabric.kind);
}

std::ostream& operator<<(std::ostream& out, const FabricAndStrategy& pair) {
  return out << pair.fabric << '_' << pair.strategy;
}

}  // namespace keyhole::test
