#pragma once

#include "keyhole/rpcrdma/io/socket.hpp"
#include "keyhole/rpcrdma/rpc/connection_set.hpp"

namespace keyhole::rpc {

/// Serves a dispatcher's programs over TCP. It belongs to its event loop. When it is destroyed, no
/// service may still be working on one of its calls.
class TcpServer : NonMovable {
 public:
  /// Throws std::system_error if it cannot listen.
  TcpServer(io::EventLoop& loop, const io::Address& address, const Dispatcher& dispatcher,
            ServerOptions options);

  const io::Address& address() const noexcept { return acceptor_.address(); }

 private:
  class Connection;

  void accept(io::FileDescriptor socket, const io::Address& peer);

  io::EventLoop& loop_;
  const Dispatcher& dispatcher_;
  ServerOptions options_;
  ConnectionSet connections_;
  io::Acceptor acceptor_;
};

}  // namespace keyhole::rpc
