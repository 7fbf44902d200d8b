#pragma once

#include <functional>
#include <memory>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/call_table.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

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
};

/// Starts a connection. May throw std::system_error.
using Connector = std::function<std::unique_ptr<ClientConnection>(ClientConnection::Owner&)>;

struct ClientOptions {
  Credential credential;
  /// For connecting, and for each reply.
  Duration timeout = std::chrono::seconds(60);
};

/// What a client does when its connection is lost, or a reply does not come: it connects again,
/// after longer and longer pauses, and sends the same calls under the same XIDs, with new keys.
struct Recovery {
  /// How old a call may get. By default there is no limit.
  std::optional<Duration> patience;
  /// Told once of each outage that calls have to wait out.
  std::function<void(std::error_code)> on_trouble;
};

/// Makes calls to any ONC RPC program, over any transport. It connects when it has a call to send.
/// Without a Recovery, the calls on a connection that is lost fail, and the next call connects
/// again.
///
/// It belongs to its event loop, and must not be closed or destroyed from within a call's ending.
class Client final : ClientConnection::Owner, CallTable::Owner, NonMovable {
 public:
  Client(io::EventLoop& loop, Counters& counters, Connector connector, ClientOptions options);
  ~Client();

  void set_recovery(Recovery recovery) { recovery_ = std::move(recovery); }

  /// The call never ends before this returns.
  void submit(Call& call);
  /// From within on_reply(), for a server that is busy: makes the call again after a pause, which
  /// grows each time. Its age goes on counting.
  void submit_again_later(Call& call) { calls_.add_again_later(call); }
  /// The operation's calls fail with ECANCELED, each as soon as its memory is safe.
  void cancel(io::OperationId operation) { calls_.cancel(operation); }
  /// Starts to drop the connection. Unlike close(), it may be called from within a call's ending.
  void hang_up();
  /// Drops the connection at once, and fails every call with ECANCELED.
  void close();

  /// Of the latest connection; nothing until there has been one.
  const std::optional<ConnectionInfo>& info() const noexcept { return info_; }
  /// The same, with the uses of its routes up to date.
  std::optional<ConnectionInfo> current_info() const {
    return connected_ ? connection_->info() : info_;
  }

 private:
  CallTable& calls() noexcept override { return calls_; }
  void on_connected() override;
  void on_changed() override { info_ = connection_->info(); }
  void on_closed(std::error_code reason) override;
  void on_overdue(std::error_code reason) override { connection_->drop(reason); }
  void on_calls_waiting() override;
  void connect();
  void recover(std::error_code reason);

  Connector connector_;
  Duration timeout_;
  CallTable calls_;
  std::unique_ptr<ClientConnection> connection_;
  bool connected_ = false;
  std::optional<ConnectionInfo> info_;
  std::uint64_t taken_before_ = 0;  // this connection
  std::uint64_t answered_before_ = 0;
  std::optional<Recovery> recovery_;
  Duration pause_{};
  bool trouble_reported_ = false;
  int stale_rejections_ = 0;
  Timer start_;
  Timer connect_deadline_;
};

}  // namespace keyhole::rpc
