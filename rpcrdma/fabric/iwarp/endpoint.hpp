#pragma once

#include "keyhole/rpcrdma/fabric/seam/fabric.hpp"

/// iWARP over an ordinary TCP socket. It needs no device, and talks to Linux's siw.
namespace keyhole::fabric::iwarp {

std::unique_ptr<Endpoint> connect(io::EventLoop& loop, const io::Address& peer,
                                  const EndpointOptions& options);

std::unique_ptr<Listener> listen(io::EventLoop& loop, const io::Address& address,
                                 std::optional<std::uint8_t> tos, Placement place);

}  // namespace keyhole::fabric::iwarp
