#pragma once

#include "keyhole/rpcrdma/fabric/fabric.hpp"
#include "keyhole/rpcrdma/rpc/connection_set.hpp"
#include "keyhole/rpcrdma/transport/responder_options.hpp"

namespace keyhole::transport {

/// Serves a dispatcher's programs over RPC-over-RDMA. It belongs to its event loop. When it is
/// destroyed, no service may still be working on one of its calls.
class RdmaServer : NonMovable {
 public:
  /// Throws std::system_error if it cannot listen.
  RdmaServer(io::EventLoop& loop, fabric::Kind kind, const io::Address& address,
             const rpc::Dispatcher& dispatcher, rpc::ServerOptions options,
             const ResponderOptions& responder_options = {});

  io::Address address() const { return listener_->address(); }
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
  std::unique_ptr<fabric::Listener> listener_;
};

}  // namespace keyhole::transport
