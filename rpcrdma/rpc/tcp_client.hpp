#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "keyhole/rpcrdma/defaults.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"

#pragma GCC visibility push(default)

namespace keyhole::rpc {

struct TcpOptions {
  std::optional<std::uint8_t> tos;
  /// How long the connection is polled after its last work, before it sleeps.
  Duration poll = defaults::poll;
  /// The longest reply, with its payload.
  std::size_t max_message = defaults::max_message;
  /// Connect from a port below 1024, if this process may.
  bool reserved_port = true;
  /// The local address to connect from. Its port is ignored.
  std::optional<io::Address> source{};
};

/// ONC RPC over TCP. A new connection comes from the port of the last, if that is free.
Connector tcp_connector(io::EventLoop& loop, const io::Address& server,
                        const TcpOptions& options = {});

}  // namespace keyhole::rpc

#pragma GCC visibility pop
