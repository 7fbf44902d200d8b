// Stubs that replace this folder in a build without libibverbs.

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/fabric/verbs/endpoint.hpp"
#include "keyhole/rpcrdma/fabric/verbs/inventory.hpp"

namespace keyhole::fabric::verbs {
namespace {

[[noreturn]] void refuse() {
  throw_error(Errc::no_device,
              "this Keyhole was built without verbs; use fabric=iwarp, or build it with "
              "-DKEYHOLE_VERBS=ON");
}

}  // namespace

std::unique_ptr<Endpoint> connect(io::EventLoop& /*loop*/, const io::Address& /*peer*/,
                                  const EndpointOptions& /*options*/) {
  refuse();
}

std::unique_ptr<Listener> listen(io::EventLoop& /*loop*/, const io::Address& /*address*/,
                                 const EndpointOptions& /*options*/, Placement /*place*/) {
  refuse();
}

std::vector<DeviceListing> list_devices() { return {}; }

bool is_built_in() noexcept { return false; }

}  // namespace keyhole::fabric::verbs
