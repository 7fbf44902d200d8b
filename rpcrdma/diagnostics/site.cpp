#include "keyhole/rpcrdma/diagnostics/site.hpp"

#include <algorithm>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/seam/pair.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"

namespace keyhole::diagnostics {

Site Site::choose(std::optional<fabric::Kind> fabric, const std::string& address) {
  const std::optional<io::Address> given = io::Address::parse(address);
  if (!address.empty() && !given) {
    throw_error(Errc::invalid_option,
                "--address " + address + " is not an IP address; give one of this machine's");
  }
  if (fabric.value_or(fabric::Kind::verbs) == fabric::Kind::verbs) {
    for (const auto& device : fabric::verbs::list_devices()) {
      for (const io::Address& own : device.addresses) {
        if (!given || given->bits() == own.bits()) return {fabric::Kind::verbs, own};
      }
    }
    if (fabric) {
      throw_error(Errc::no_device, (given ? "no RDMA device has the address " + address
                                          : "this machine has no RDMA device with an address") +
                                       "; see 'keyhole doctor', or use --fabric iwarp");
    }
  }
  return {fabric.value_or(fabric::Kind::iwarp), given.value_or(io::Address::loopback())};
}

Capabilities Site::capabilities() const {
  Counters counters;
  io::OwnedLoop loop;
  const fabric::EndpointOptions options{.counters = &counters};
  return fabric::Pair(loop, fabric, address, options, options).owner().domain()->capabilities();
}

}  // namespace keyhole::diagnostics
