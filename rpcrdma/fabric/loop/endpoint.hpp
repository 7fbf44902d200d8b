#pragma once

#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"

/// A fabric whose two ends share an event loop, and copy straight between each other's memory. Only
/// the port of an address matters.
namespace keyhole::fabric::loop {

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint);

}  // namespace keyhole::fabric::loop
