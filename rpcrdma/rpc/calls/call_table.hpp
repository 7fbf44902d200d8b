#pragma once

#include <array>
#include <functional>

#include <boost/intrusive/list.hpp>

#include "keyhole/rpcrdma/rpc/client.hpp"

namespace keyhole::rpc {

/// A client's calls: those that wait for a connection to take them, those in flight on it, and
/// those that are to be made again later.
class CallTable : NonMovable {
 public:
  class Owner {
   public:
    /// A call in flight has waited too long. The connection must be dropped, which is the only way
    /// to take back memory that the server may still be using.
    virtual void on_overdue(std::error_code reason) = 0;
    virtual void on_calls_waiting() = 0;
    virtual const std::string& patience_remedy() const noexcept = 0;

   protected:
    ~Owner() = default;
  };

  CallTable(Clock& clock, Counters& counters, ClientOptions options, Owner& owner);

  // For the client.

  const ClientOptions& options() const noexcept { return options_; }
  /// A strategy switch, which takes its turn among the calls and is never sent. It must be added,
  /// and frees itself when it ends.
  static Call& make_barrier(std::string strategy, std::function<void(std::error_code)> on_done,
                            io::OperationId operation);

  /// With `patience`, the call times out that long after it was added.
  void add(Call& call, std::optional<Duration> patience);
  /// These two retry a call after a backoff. The first gives it a new XID.
  void add_again_later(Call& call);
  void add_after_pause(Call& call);
  /// Waiting calls fail at once. Those in flight fail at their reply, whose deadline is shortened.
  void cancel(io::OperationId operation);
  /// For these the connection must be gone.
  void fail_in_flight(std::error_code error);
  void fail_all(std::error_code error);
  /// Queues the calls in flight for retransmission, ahead of the waiting ones and under the same
  /// XIDs, unless they were cancelled or are resent by their owners.
  void take_back_in_flight(std::error_code reason);
  /// Gives up every call that is not in flight. A strategy switch ends, after `on_switch`.
  void hand_over(const std::function<void(Call&)>& take,
                 const std::function<void(const std::string&)>& on_switch);
  /// Adds a call from another table, with its XID and its patience.
  void adopt(Call& call, std::error_code reason);
  void share_xids_with(CallTable& other) noexcept { next_xid_ = other.next_xid_; }
  /// How many calls have been taken for sending, and how many answered, over all connections.
  std::uint64_t taken() const noexcept { return taken_; }
  std::uint64_t answered() const noexcept { return answered_; }
  bool empty() const noexcept { return waiting_.empty() && in_flight_.empty() && delayed_.empty(); }

  // For the connection.

  const Credential& credential() const noexcept { return options_.credential; }
  Counters& counters() const noexcept { return counters_; }
  bool has_waiting() const noexcept { return !waiting_.empty(); }
  const Call& oldest_waiting() const noexcept { return waiting_.front(); }
  /// Reports the result of the strategy switch that the oldest waiting call asked for. Returns true
  /// if the call is now to be sent; otherwise the call has ended.
  bool on_switched(std::error_code error);
  /// Puts the oldest waiting call in flight, and notes the connection's `slot` for it.
  Call& take(std::size_t slot);
  /// The slot of the call in flight that has `xid`.
  std::optional<std::size_t> find(Xid xid) const noexcept;
  /// These end a call in flight, whose memory the peer must no longer reach.
  void deliver(Call& call, xdr::Bytes reply, std::optional<std::size_t> placed);
  void fail(Call& call, std::error_code error);

 private:
  using Link = boost::intrusive::member_hook<Call, decltype(Call::link_), &Call::link_>;
  using List = boost::intrusive::list<Call, Link, boost::intrusive::constant_time_size<false>>;

  static constexpr std::size_t bucket_count = 256;
  static std::size_t bucket_of(Xid xid) noexcept {
    return static_cast<std::uint32_t>(xid) % bucket_count;
  }

  void fail_each(List& calls, std::error_code error);
  void note_end(const Call& call, const xdr::Reader* results) const;
  void remove(Call& call) noexcept;
  void watch(TimePoint deadline);
  void check_deadlines();
  void check_in_flight(TimePoint now);
  std::error_code out_of_patience() const;

  Clock& clock_;
  Counters& counters_;
  ClientOptions options_;
  Owner& owner_;
  std::shared_ptr<std::uint32_t> next_xid_;
  std::uint64_t taken_ = 0;
  std::uint64_t answered_ = 0;
  std::error_code last_trouble_;
  List waiting_;
  List in_flight_;
  List delayed_;
  std::array<Call*, bucket_count> buckets_{};
  Timer timer_;  // never later than the first deadline, and not reset for every call
  TimePoint timer_due_;
};

}  // namespace keyhole::rpc
