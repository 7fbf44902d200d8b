#pragma once

#include "keyhole/rpcrdma/rpc/calls/call_table.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"

namespace keyhole::rpc {

/// One connection of a client, on some transport. It takes calls from the table as it is able to.
/// Once it is destroyed, neither it nor its peer can touch their memory.
class ClientConnection : NonMovable {
 public:
  class Owner {
   public:
    virtual CallTable& calls() noexcept = 0;
    virtual void on_connected() = 0;
    /// What info() says has changed.
    virtual void on_changed() = 0;
    /// Destroys the connection. No reason means that it has no call in flight, and has made way
    /// for another.
    virtual void on_closed(std::error_code reason) = 0;

   protected:
    ~Owner() = default;
  };

  virtual ~ClientConnection() = default;

  /// Once it is connected.
  virtual ConnectionInfo info() const = 0;
  virtual void on_calls_waiting() = 0;
  /// Leads to on_closed(), but not before it returns.
  virtual void drop(std::error_code reason) = 0;
  /// Whether the peer ended it over something that it received.
  virtual bool terminated_by_peer() const noexcept { return false; }
};

struct ConnectionFactory {
  /// May throw std::system_error.
  std::function<std::unique_ptr<ClientConnection>(ClientConnection::Owner&)> start;
  /// Whether its connections register memory, and so can be asked to switch their strategy.
  bool has_strategy = false;
};

inline Connector make_connector(decltype(ConnectionFactory::start) start,
                                bool has_strategy = false) {
  return {new ConnectionFactory{std::move(start), has_strategy},
          [](const ConnectionFactory* factory) { delete factory; }};
}

}  // namespace keyhole::rpc
