#pragma once

#include "keyhole/client/core/locks.hpp"
#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/client/nfs4/leases.hpp"
#include "keyhole/rpcrdma/locks/range_set.hpp"
#include "keyhole/rpcrdma/nfs4/wire/state_operations.hpp"

namespace keyhole::client::v4 {

/// The locks of each owner, and the opens under them. Only a lock needs an open here, since I/O can
/// use the anonymous stateid. Each owner has an open-owner of its own, and one request at a time.
class LockTable final : public Locks, public Leases::Holder, NonMovable {
 public:
  /// How a READ, a WRITE or another use of a file's data shows its owner's locks.
  struct Authority {
    RemoteServer* server = nullptr;  ///< null if it has none
    nfs4::Stateid stateid;
  };

  LockTable(Router& router, SessionResources& resources) : router_(router), resources_(resources) {}

  Authority authority_of(const File& file, nfs4::Share needed) const;
  /// The error for a use of `file` that the server has refused, after noting any loss of locks.
  std::error_code interpret(const File& file, std::error_code refusal);
  /// It throws nothing.
  io::Task<> release_all();

  io::Task<> lock(const File& file, RangeLock wanted) override;
  io::Task<bool> try_lock(const File& file, RangeLock wanted) override;
  io::Task<std::optional<RangeLock>> test_lock(const File& file, RangeLock wanted) override;
  io::Task<> unlock(const File& file, ByteRange range) override;
  io::Task<> release_locks(const File& file) override;

  bool has_locks_on(const RemoteServer& server) const override;
  void on_new_epoch(RemoteServer& server, bool may_reclaim) override;
  io::Task<> reclaim(RemoteServer& server, const Path& path) override;
  void on_state_revoked(RemoteServer& server) override;
  void on_unreachable(RemoteServer& server) override;
  void review() override;

 private:
  class Change;

  struct Owner {
    /// Its stateids are kept with the seqid 0, which stands for the latest.
    void forget_stateids() noexcept { open = locks = std::nullopt; }
    bool is_orphan() const noexcept { return identity.use_count() == 1; }

    std::shared_ptr<LockOwner> identity;
    File file;  // with no lock-owner, so that `identity` shows whether anyone else has that
    std::string name;
    RangeSet ranges;
    RemoteServer* server = nullptr;
    nfs4::Share access = nfs4::Share::none;
    std::optional<nfs4::Stateid> open;
    std::optional<nfs4::Stateid> locks;
    bool is_reclaimed = true;
    bool is_in_doubt = false;  // the server may hold more than `ranges`
    bool is_busy = false;
    const Change* change = nullptr;
  };
  using OwnerPointer = std::shared_ptr<Owner>;

  /// A LOCK or LOCKU that is under way. If a server carries it out and restarts before it answers,
  /// another client may have been granted what it has freed, so that must not be reclaimed.
  class Change : NonMovable {
   public:
    Change(Owner& owner, const Compound& call, ByteRange range,
           std::optional<LockMode> mode) noexcept
        : owner_(owner), call_(call), range_(range), mode_(mode) {
      owner_.change = this;
    }
    ~Change() { owner_.change = nullptr; }

    /// What the owner has, whether or not the server has carried the call out.
    RangeSet surely_held() const;

   private:
    Owner& owner_;
    const Compound& call_;
    ByteRange range_;
    std::optional<LockMode> mode_;
  };

  /// It goes on when its caller is cancelled, so that its effect on the server is known.
  struct Request {
    enum class Kind : std::uint8_t { lock, unlock, release };

    Kind kind;
    RangeLock lock{};
    bool is_done = false;
    bool is_abandoned = false;
    bool is_granted = false;
    std::error_code error{};
    io::WaitQueue done{};
  };

  Owner* find(const File& file) const;
  OwnerPointer owner_for(const File& file);
  std::vector<OwnerPointer> owners_on(const RemoteServer* server) const;
  void lose(Owner& owner);
  void set_aside(Owner& owner);

  io::Task<bool> perform(OwnerPointer owner, Request::Kind kind, RangeLock lock);
  io::Task<> carry_out(OwnerPointer owner, std::shared_ptr<Request> request);
  io::Task<> await_recovery(Owner& owner);
  io::Task<> take(Owner& owner, Request& request);
  io::Task<> ask_for(Owner& owner, Request& request);
  io::Task<> take_back(Owner& owner, RangeSet before, RangeLock asked);
  io::Task<> give_up(Owner& owner, ByteRange range);
  io::Task<> close(Owner& owner);
  io::Task<> test_stateids(RemoteServer& server);
  io::Task<> reclaim_one(Owner& owner, const Path& path);

  /// These two send `call`, which has only a PUTFH so far. The second returns whether it is
  /// granted.
  io::Task<> open(Compound& call, Owner& owner, nfs4::Share access, nfs4::Claim::Kind claim);
  static io::Task<bool> send_lock(Compound& call, Owner& owner, RangeLock wanted, bool is_reclaim);

  Router& router_;
  SessionResources& resources_;
  std::map<const LockOwner*, OwnerPointer> owners_;
  std::uint64_t owners_made_ = 0;
  std::uint64_t unlocks_ = 0;
  io::WaitQueue changed_;
  bool is_testing_ = false;
};

/// Makes a call that uses the data of `file`, and so fails if its owner has lost its locks. `build`
/// adds the operations after the PUTFH, with the stateid that it is given, and may be called again.
template <class Build>
io::Task<> perform_under_locks(Router& router, LockTable& locks, const File& file,
                               nfs4::Share needed, const Build& build) {
  for (bool is_done = false; !is_done;) {
    if (file.has_lost_locks()) throw_if(make_error(Errc::state_lost));
    const LockTable::Authority authority = locks.authority_of(file, needed);
    Compound call(router, file);
    call.pin_to(authority.server);
    // While its locks are being reclaimed, it waits to hear whether they have been.
    const bool only_waits = call.server != nullptr && !call.server->is_ready();
    if (!only_waits) build(call, authority.stateid);
    try {
      co_await call.perform();
    } catch (const std::system_error& failure) {
      throw std::system_error(locks.interpret(file, failure.code()));
    }
    is_done = !call.lost() && !only_waits;
  }
}

/// Sends DELEGRETURN if an OPEN has brought a delegation that it asked not to get.
io::Task<> return_delegation(Router& router, const File& file, RemoteServer& server,
                             std::optional<nfs4::Stateid> delegation);

}  // namespace keyhole::client::v4
