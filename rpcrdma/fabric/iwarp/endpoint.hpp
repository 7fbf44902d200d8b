#pragma once

#include "keyhole/rpcrdma/fabric/fabric.hpp"

/// iWARP over an ordinary TCP socket. It needs no device, and talks to Linux's siw.
namespace keyhole::fabric::iwarp {

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 const EndpointOptions& options, Listener::OnEndpoint on_endpoint);

}  // namespace keyhole::fabric::iwarp
