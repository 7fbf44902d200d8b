// Takes the place of adapter.cpp in a build without libibverbs, which lists no devices.

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/diagnostics/adapter/adapter.hpp"

namespace keyhole::diagnostics {

Adapter describe_adapter(const fabric::verbs::DeviceListing& /*listing*/) {
  throw_error(Errc::no_device, "this Keyhole was built without verbs");
}

bool has_refused_send_with_invalidate(const std::string& /*device*/) { return false; }

std::string rdma_core_version() { return {}; }

}  // namespace keyhole::diagnostics
