#pragma once

#include <utility>

#include "keyhole/rpcrdma/rpc/quota.hpp"
#include "keyhole/rpcrdma/rpc/server_options.hpp"

namespace keyhole::rpc {

/// Enforces a server's quotas and timeouts on one connection, whatever the transport. No timer runs
/// for an idle connection.
class ConnectionLimiter : NonMovable {
 public:
  class LimitedConnection {
   public:
    enum class State : std::uint8_t { idle, working, waiting_for_client };

    virtual State state() const noexcept = 0;
    /// The connection has been idle for a while, and should free the buffers that it has grown.
    virtual void shrink() = 0;
    virtual void evict(std::error_code reason) = 0;

   protected:
    ~LimitedConnection() = default;
  };

  /// Throws std::system_error if the client may not have another connection.
  ConnectionLimiter(Clock& clock, const ServerOptions& options, const io::Address& client,
                    LimitedConnection& limited);

  void on_handshake_done() { handshake_.cancel(); }
  /// Data has arrived, so the connection may be using memory again.
  void on_activity() {
    if (!std::exchange(active_, true) && !review_.running()) start_reviews();
  }
  /// The client has sent data or taken a reply that the server was waiting for.
  void on_progress() noexcept { progressed_ = true; }

  Quota::Share& memory() noexcept { return memory_; }

 private:
  void start_reviews();
  void review();

  Clock& clock_;
  Duration stall_;
  LimitedConnection& limited_;
  Quota::Share connection_;
  Quota::Share memory_;
  Timer handshake_;
  Timer review_;
  TimePoint last_progress_;
  bool active_ = false;  // these two since the last review
  bool progressed_ = false;
};

}  // namespace keyhole::rpc
