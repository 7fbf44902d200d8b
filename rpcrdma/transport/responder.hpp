#pragma once

#include "keyhole/rpcrdma/fabric/fabric.hpp"
#include "keyhole/rpcrdma/rpc/connection_set.hpp"
#include "keyhole/rpcrdma/transport/responder_options.hpp"

namespace keyhole::transport {

/// Serves a dispatcher's programs over RPC-over-RDMA. It belongs to its event loop. When it is
/// destroyed, no service may still be working on one of its calls.
class RdmaServer : NonMovable {
 public:
  /// Gives the server that is to have the next connection, which may be on another loop.
  using Placement = std::function<RdmaServer&()>;

  /// Throws std::system_error if an option is out of range.
  RdmaServer(io::EventLoop& loop, const rpc::Dispatcher& dispatcher, rpc::ServerOptions options,
             const ResponderOptions& responder_options = {});

  /// Returns the address, with the port that was chosen if 0 was asked for. By default, and always
  /// on `loop`, it keeps the connections. Throws std::system_error.
  io::Address listen(fabric::Kind kind, const io::Address& address, Placement place = {});
  /// Stops listening, and closes each connection once the calls that it took have been answered.
  void drain(std::function<void()> on_done);

  const Counters& counters() const noexcept { return counters_; }
  std::size_t connection_count() const noexcept { return connections_.size(); }

 private:
  class Responder;

  io::EventLoop& loop_;
  const rpc::Dispatcher& dispatcher_;
  rpc::ServerOptions options_;
  ResponderOptions responder_options_;
  Counters counters_;
  rpc::ConnectionSet connections_;
  fabric::Home home_;
  std::vector<std::unique_ptr<fabric::Listener>> listeners_;
};

}  // namespace keyhole::transport
