#pragma once

#include <array>
#include <functional>

#include <boost/intrusive/list.hpp>

#include "keyhole/rpcrdma/rpc/call.hpp"

namespace keyhole::rpc {

/// A client's calls: those that wait for a connection to take them, and those in flight on it.
class CallTable : NonMovable {
 public:
  /// `on_overdue` is told when a call in flight has waited too long. It must drop the connection,
  /// which is the only way to take back memory that the server may still be using.
  CallTable(Clock& clock, Counters& counters, Credential credential, Duration timeout,
            std::function<void(std::error_code)> on_overdue);

  // For the client.

  void add(Call& call);
  /// Waiting calls fail at once. Those in flight fail at their reply, which is now due soon.
  void cancel(io::OperationId operation);
  /// For these the connection must be gone.
  void fail_in_flight(std::error_code error);
  void fail_all(std::error_code error);
  /// How many calls connections have taken so far.
  std::uint64_t taken() const noexcept { return taken_; }

  // For its connection.

  const Credential& credential() const noexcept { return credential_; }
  Counters& counters() const noexcept { return counters_; }

  bool has_waiting() const noexcept { return !waiting_.empty(); }
  const Call& oldest_waiting() const noexcept { return waiting_.front(); }
  /// Puts the oldest waiting call in flight, and notes the connection's `slot` for it.
  Call& take(std::size_t slot);
  /// The slot of the call in flight that has `xid`.
  std::optional<std::size_t> find(Xid xid) const noexcept;

  /// These end a call in flight, whose memory the peer must no longer reach.
  void deliver(Call& call, xdr::Bytes reply, std::optional<std::size_t> placed);
  void fail(Call& call, std::error_code error);

 private:
  using List = boost::intrusive::list<Call, boost::intrusive::constant_time_size<false>>;
  static constexpr std::size_t bucket_count = 256;

  static std::size_t bucket_of(Xid xid) noexcept {
    return static_cast<std::uint32_t>(xid) % bucket_count;
  }
  static void fail_each(List& calls, std::error_code error);
  void remove(Call& call) noexcept;
  void check_deadlines();

  Clock& clock_;
  Counters& counters_;
  Credential credential_;
  Duration timeout_;
  std::function<void(std::error_code)> on_overdue_;
  std::uint32_t next_xid_;
  std::uint64_t taken_ = 0;
  List waiting_;
  List in_flight_;
  std::array<Call*, bucket_count> buckets_{};
  Timer timer_;  // never later than the first deadline, and not reset for every call
};

}  // namespace keyhole::rpc
