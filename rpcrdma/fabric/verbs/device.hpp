#pragma once

#include <infiniband/verbs.h>

#include "keyhole/registration/capabilities.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::fabric::verbs {

/// An open RDMA device and the attributes that it reports.
struct Device {
  /// Throws std::system_error.
  explicit Device(ibv_context* opened);

  ibv_context* context;
  ibv_device_attr limits{};
  bool on_demand_paging = false;
  /// Without what only probe_windows() can tell.
  Capabilities capabilities;
};

/// Works around a fault in siw. Call it before the first CQ or QP is made on a long-lived context.
void prepare_for_queues(const Device& device);

/// Finds out by trying what the device's windows enforce and report, and records that in
/// `capabilities`. What is inconclusive counts as no. The first call for a device blocks for some
/// milliseconds, while it connects `local` to itself.
void probe_windows(Capabilities& capabilities, const io::Address& local, Pinning pinning);

}  // namespace keyhole::fabric::verbs
