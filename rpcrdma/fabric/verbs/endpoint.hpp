#pragma once

#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"

/// InfiniBand, RoCE and iWARP devices, through libibverbs and librdmacm.
namespace keyhole::fabric::verbs {

struct Event;

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

/// The endpoint that answers a listener's connection request.
std::unique_ptr<Endpoint> accept(io::EventLoop& loop, Event& request,
                                 const EndpointOptions& options);

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Placement place);

}  // namespace keyhole::fabric::verbs
