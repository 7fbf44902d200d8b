#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <system_error>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/defaults.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

#pragma GCC visibility push(default)

namespace keyhole::rpc {

class Quota;

/// How long a server waits for a client, before it drops the connection.
struct ServerTimeouts {
  /// For the RDMA connection to be made, or for the first call over TCP.
  Duration handshake = std::chrono::seconds(10);
  /// For any progress, while the server waits for the client to send data or to take replies.
  Duration stall = std::chrono::seconds(30);
};
using Patience = ServerTimeouts;

/// What servers have in common, whatever their transport.
struct ServerOptions {
  /// The longest RPC message, with its payloads.
  std::size_t max_message = defaults::max_message;
  /// How long a connection is polled after its last work, before it sleeps.
  Duration poll = defaults::poll;
  ServerTimeouts patience;
  /// The quotas of connections, and of the bytes that their calls hold. They must outlive the
  /// server, and may be shared with other servers. By default there is no limit.
  Quota* connections = nullptr;
  Quota* memory = nullptr;
  /// Whether to take a connection. By default, all are taken.
  std::function<bool(const io::Address& peer)> admit;
  /// Told why each connection ended.
  std::function<void(const io::Address& peer, std::error_code reason)> on_closed;
};

}  // namespace keyhole::rpc

#pragma GCC visibility pop
