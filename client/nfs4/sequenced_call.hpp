#pragma once

#include <boost/intrusive/list.hpp>

#include "keyhole/client/nfs4/results.hpp"
#include "keyhole/client/nfs4/slots.hpp"
#include "keyhole/rpcrdma/nfs4/wire/session_operations.hpp"

namespace keyhole::client::v4 {

class Router;
struct RemoteServer;

using QueueHook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// A COMPOUND that starts with SEQUENCE, which the Router fills in. It ends in exactly one of
/// on_results(), on_error() and on_outdated(), and may then be started again.
class SequencedCall : public PathCall, public QueueHook {
 public:
  /// What `arguments` must leave room for: the COMPOUND's header, and the SEQUENCE.
  using Header = std::array<std::byte, 48>;
  /// The same of the results.
  static constexpr std::size_t header_results_size = 56;

  enum class Role : std::uint8_t {
    ordinary,
    upkeep,  ///< of the lease, so that it may take the slot that is kept for that
    probe,   ///< the same, but it takes a slot that is in doubt
    /// It runs on `direct`, even while the server's session is not ready for others, and fails
    /// if that session is lost.
    setup,
  };

  /// For the metrics.
  std::string_view purpose;
  Role role = Role::ordinary;
  std::uint32_t operations = 0;  ///< after the SEQUENCE
  /// How many operations there are up to the one that changes something, if any does. The server
  /// then keeps the reply, and the call is not repeated for a later operation's sake.
  std::uint32_t change_at = 0;
  /// The call is not repeated for its last operation's sake either.
  bool is_last_optional = false;
  /// The only server that it may go to.
  RemoteServer* server = nullptr;
  rpc::Client* direct = nullptr;
  /// If set, it holds stateids of the client ID that `server` had in that epoch.
  std::optional<std::uint64_t> epoch;
  /// If it may have run in a session that is lost, it is outdated instead of being sent again.
  bool is_resent_by_owner = false;

  /// In a session that is gone, which cannot tell.
  bool may_have_run() const noexcept { return may_have_run_; }
  /// It has been sent, and is not answered yet.
  bool is_in_flight() const noexcept { return bound_ != nullptr && !QueueHook::is_linked(); }
  /// The server that has answered.
  RemoteServer& answerer() const noexcept { return *bound_; }

 protected:
  explicit SequencedCall(Router& router);
  ~SequencedCall() = default;

  /// The last chance to write the arguments, each time that it is given a slot.
  virtual std::error_code prepare() { return {}; }
  /// `results` are past those of the SEQUENCE.
  virtual void on_results(Results& results, rpc::Reply& reply, ServerId address) = 0;
  virtual void on_error(std::error_code error) = 0;
  virtual void on_outdated() { on_error(make_error(Errc::state_lost)); }

  Router& router_;
  bool may_have_run_ = false;

 private:
  friend class Router;

  void on_reply(rpc::Reply& reply) final;
  void on_failure(std::error_code error) final;

  RemoteServer* bound_ = nullptr;  // whose slot it has or had; null if it was sent with none
  std::uint64_t generation_ = 0;
  std::uint32_t slot_ = 0;
  std::uint32_t sequence_ = 0;
  TimePoint dispatched_at_;
  TimePoint give_up_at_;
  Duration pause_{};
  std::optional<std::error_code> ending_;  // for the timer; no error means outdated
  Timer timer_;
};

using CallQueue =
    boost::intrusive::list<SequencedCall, boost::intrusive::constant_time_size<false>>;

/// One server, which may have several addresses, and what this client has there.
struct RemoteServer : NonMovable {
  bool is_ready() const noexcept { return session && has_reclaimed; }
  bool has_lapsed(TimePoint now) const noexcept { return now > renewed + lease; }

  std::string owner;
  std::string scope;
  std::optional<nfs4::ClientId> client;
  std::uint64_t epoch = 0;  ///< counts the times that its stateids were given up
  bool has_reclaimed = false;
  bool has_export = false;  ///< it has been checked for it, or is behind a path that has
  Duration lease = std::chrono::seconds(30);  ///< until the server has said
  TimePoint renewed;

  std::optional<nfs4::SessionId> session;
  std::uint64_t generation = 0;  ///< counts the sessions that have ended
  nfs4::ChannelAttributes limits;
  Slots slots;
  CallQueue awaiting_slot;

  bool is_being_set_up = false;
  bool is_renewing = false;
};

}  // namespace keyhole::client::v4
