#pragma once

#include <string>
#include <system_error>

#include "keyhole/rpcrdma/fabric/verbs/device.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

/// Errors and log lines for what a device or the connection manager reports.
namespace keyhole::fabric::verbs {

/// Errc::no_device, whose message is `what` and advice on running without a device.
std::error_code no_device_error(const std::string& what);

std::error_code completion_error(ibv_wc_status status);

/// A negative status is an errno; a positive one is InfiniBand's reason for a rejection.
std::error_code connect_failure(const io::Address& peer, rdma_cm_event_type type, int status);

/// Names the device and the event.
std::string describe(const Device& device, const AsyncEvent& event);
/// The same for ADDR_CHANGE or DEVICE_REMOVAL.
std::string describe(const std::string& device, rdma_cm_event_type type);

}  // namespace keyhole::fabric::verbs
