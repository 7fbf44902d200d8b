#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/server_options.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"

#pragma GCC visibility push(default)

namespace keyhole::rpc {

/// Serves a dispatcher's programs over TCP. It belongs to its event loop. When it is destroyed, no
/// service may still be working on one of its calls.
class TcpServer : NonMovable {
 public:
  /// Picks the server for the next connection, which may be on another loop. The listener waits for
  /// that loop, so that loop must not place connections on this one.
  using Placement = std::function<TcpServer&()>;

  TcpServer(io::EventLoop& loop, const Dispatcher& dispatcher, ServerOptions options = {});
  ~TcpServer();

  /// Returns the address, with the port that was chosen if 0 was asked for. Without `place`, this
  /// server takes the connections itself. Throws std::system_error.
  io::Address listen(const io::Address& address, Placement place = {});
  /// Stops listening, and closes each connection once the calls that it took have been answered.
  void drain(std::function<void()> on_done);

  std::size_t connection_count() const noexcept;

 private:
  struct [[gnu::visibility("hidden")]] State;
  class [[gnu::visibility("hidden")]] Connection;

  std::unique_ptr<State> state_;
};

}  // namespace keyhole::rpc

#pragma GCC visibility pop
