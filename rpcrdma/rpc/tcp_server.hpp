#pragma once

#include <list>

#include "keyhole/rpcrdma/io/socket.hpp"
#include "keyhole/rpcrdma/rpc/connection_set.hpp"

namespace keyhole::rpc {

/// Serves a dispatcher's programs over TCP. It belongs to its event loop. When it is destroyed, no
/// service may still be working on one of its calls.
class TcpServer : NonMovable {
 public:
  /// Gives the server that is to have the next connection, which may be on another loop.
  using Placement = std::function<TcpServer&()>;

  TcpServer(io::EventLoop& loop, const Dispatcher& dispatcher, ServerOptions options);

  /// Returns the address, with the port that was chosen if 0 was asked for. By default it keeps the
  /// connections. Throws std::system_error.
  io::Address listen(const io::Address& address, Placement place = {});
  /// Stops listening, and closes each connection once the calls that it took have been answered.
  void drain(std::function<void()> on_done);

  std::size_t connection_count() const noexcept { return connections_.size(); }

 private:
  class Connection;

  void accept(io::FileDescriptor socket, const io::Address& peer);

  io::EventLoop& loop_;
  const Dispatcher& dispatcher_;
  ServerOptions options_;
  ConnectionSet connections_;
  std::list<io::Acceptor> acceptors_;
};

}  // namespace keyhole::rpc
