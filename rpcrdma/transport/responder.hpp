#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <system_error>
#include <vector>

#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/server_options.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/rpcrdma/transport/responder_options.hpp"

#pragma GCC visibility push(default)

namespace keyhole::transport {

/// Serves a dispatcher's programs over RPC-over-RDMA. It belongs to its event loop. When it is
/// destroyed, no service may still be working on one of its calls.
class RdmaServer : NonMovable {
 public:
  /// Picks the server for the next connection, which may be on another loop. The listener waits for
  /// that loop, so that loop must not place connections on this one.
  using Placement = std::function<RdmaServer&()>;

  struct Listening {
    io::Address address;  ///< with the port that was chosen, if 0 was asked for
    std::vector<fabric::Kind> fabrics;
    /// Why `verbs` is not among them, if there is a device that it should have worked on.
    std::error_code verbs_failure;
  };

  /// Of the connections that are established now.
  struct Load {
    std::size_t verbs_connections = 0;
    std::size_t other_connections = 0;
    std::size_t credits_granted = 0;
    std::size_t credits_in_use = 0;
  };

  /// Throws std::system_error if an option is out of range.
  RdmaServer(io::EventLoop& loop, const rpc::Dispatcher& dispatcher,
             rpc::ServerOptions options = {}, const ResponderOptions& responder_options = {});
  ~RdmaServer();

  /// Returns the address, with the port that was chosen if 0 was asked for. Without `place`, and
  /// always on `loop`, this server takes the connections itself. Throws std::system_error.
  io::Address listen(fabric::Kind kind, const io::Address& address, Placement place = {});
  /// The same on `verbs` and on `iwarp`, as far as the address and the port allow.
  Listening listen_on_all(const io::Address& address, const Placement& place = {});
  /// Stops listening, and closes each connection once the calls that it took have been answered.
  void drain(std::function<void()> on_done);

  const Counters& counters() const noexcept;
  std::size_t connection_count() const noexcept;
  Load load() const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  class [[gnu::visibility("hidden")]] Responder;

  std::unique_ptr<State> state_;
};

}  // namespace keyhole::transport

#pragma GCC visibility pop
