#pragma once

#include <functional>
#include <map>
#include <memory>
#include <system_error>
#include <vector>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/server_options.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"

namespace keyhole::rpc {

class ServerConnection : NonMovable {
 public:
  virtual ~ServerConnection() = default;
  /// Stops taking calls, and starts to close once the client has all its replies. It is called
  /// repeatedly until then, and the connection never closes within the call.
  virtual void drain() = 0;

 private:
  friend class ConnectionSet;
  std::uint64_t number_ = 0;
};

/// Owns a server's connections. Each lives until it has closed, and no service holds a call of it.
class ConnectionSet : NonMovable {
 public:
  explicit ConnectionSet(io::EventLoop& loop) : sweep_(loop, [this] { sweep(); }) {}

  /// Adds the connection that `make` returns, unless `options` refuse the peer or making it fails.
  template <class Make>
  void admit(const io::Address& peer, const ServerOptions& options, const Make& make) {
    if (options.admit && !options.admit(peer)) return;
    try {
      std::unique_ptr<ServerConnection> connection = make();
      connection->number_ = ++added_;
      live_.emplace(added_, std::move(connection));
    } catch (const std::system_error& failure) {
      if (options.on_closed) options.on_closed(peer, failure.code());
    }
  }

  /// Destroys the connection, once its code is no longer running.
  void retire(const ServerConnection& connection) {
    auto node = live_.extract(connection.number_);
    if (node.empty()) return;
    finished_.push_back(std::move(node.mapped()));
    sweep_.expire_after(Duration::zero());
  }

  /// Drains every connection, and calls `on_done` when all are gone.
  void drain(std::function<void()> on_done) {
    on_drained_ = std::move(on_done);
    sweep_.expire_after(Duration::zero());
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [number, connection] : live_) visit(*connection);
  }
  std::size_t size() const noexcept { return live_.size(); }

 private:
  void sweep() {
    finished_.clear();
    if (!on_drained_) return;
    if (live_.empty()) return std::exchange(on_drained_, nullptr)();
    for (const auto& [key, connection] : live_) connection->drain();
    sweep_.expire_after(std::chrono::milliseconds(10));
  }

  std::function<void()> on_drained_;
  std::uint64_t added_ = 0;
  // Keyed by number rather than by pointer, so that connections end in the same order on every run.
  std::map<std::uint64_t, std::unique_ptr<ServerConnection>> live_;
  std::vector<std::unique_ptr<ServerConnection>> finished_;
  Timer sweep_;
};

}  // namespace keyhole::rpc
