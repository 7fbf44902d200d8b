// What becomes of the locks when a server restarts, revokes state or cannot be reached.

#include "keyhole/client/nfs4/lock_table.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::client::v4 {
namespace {

constexpr Duration pause_between_tests = std::chrono::seconds(1);

}  // namespace

RangeSet LockTable::Change::surely_held() const {
  const RangeSet& held = owner_.ranges;
  if (mode_ == LockMode::exclusive || !(call_.is_in_flight() || call_.may_have_run())) return held;
  RangeSet rest = held.with(range_, mode_);
  for (const ByteRange gap : held.gaps_in(range_)) rest = rest.with(gap, std::nullopt);
  return rest;
}

bool LockTable::has_locks_on(const RemoteServer& server) const {
  return std::ranges::any_of(owners_on(&server),
                             [](const auto& owner) { return !owner->ranges.empty(); });
}

void LockTable::on_new_epoch(RemoteServer& server, bool may_reclaim) {
  for (const OwnerPointer& owner : owners_on(&server)) {
    owner->forget_stateids();
    if (owner->change != nullptr) owner->ranges = owner->change->surely_held();
    // If an earlier attempt has not got all back, the server's grace period is the judge.
    owner->is_reclaimed = false;
    owner->is_in_doubt = false;
    if (may_reclaim && !owner->ranges.empty() && !owner->identity->has_lost_locks) continue;
    lose(*owner);
    owner->server = nullptr;
  }
}

io::Task<> LockTable::reclaim(RemoteServer& server, const Path& path) {
  const std::vector<OwnerPointer> owners = owners_on(&server);
  for (const OwnerPointer& owner : owners) {
    if (owner->is_reclaimed || owner->server != &server) continue;
    try {
      co_await reclaim_one(*owner, path);
    } catch (const std::system_error& failure) {
      if (failure.code().category() != error_of(Status::ok).category()) throw;
      if (!server.session) throw_if(error_of(Status::bad_session));  // so that all starts again
      lose(*owner);
    }
    owner->is_reclaimed = true;
  }
}

io::Task<> LockTable::reclaim_one(Owner& owner, const Path& path) {
  RemoteServer& server = *owner.server;
  const std::vector<RangeLock> ranges = owner.ranges.locks();
  Compound opening(router_, owner.file);
  co_await open(opening.set_up(server, path), owner, owner.access, nfs4::Claim::Kind::previous);
  for (const RangeLock& held : ranges) {
    if (!owner.open) throw_if(error_of(Status::bad_session));
    Compound call(router_, owner.file);
    const bool is_granted = co_await send_lock(call.set_up(server, path), owner, held, true);
    if (!is_granted) throw_if(error_of(Status::reclaim_conflict));
  }
}

void LockTable::on_unreachable(RemoteServer& server) {
  ++server.epoch;
  for (const OwnerPointer& owner : owners_on(&server)) {
    if (owner->is_orphan() && owner->ranges.empty()) continue;
    lose(*owner);
    set_aside(*owner);
  }
}

void LockTable::on_state_revoked(RemoteServer& server) {
  if (!std::exchange(is_testing_, true)) io::detach(test_stateids(server));
}

// The server goes on telling of the revocation until each such stateid has been freed.
io::Task<> LockTable::test_stateids(RemoteServer& server) {
  const std::vector<OwnerPointer> owners = owners_on(&server);
  try {
    for (const OwnerPointer& owner : owners) {
      for (const auto member : std::array{&Owner::locks, &Owner::open}) {
        const std::optional<nfs4::Stateid> stateid = (*owner).*member;
        if (!stateid || owner->server != &server) continue;
        Compound test(router_);
        test.add(nfs4::TestStateid{{*stateid}}).pin_to(&server);
        const auto decode = [](Results& results) { return results.get<nfs4::TestStateid>(); };
        const std::vector<Status> verdicts = co_await result_of(test, decode);
        if (verdicts.empty() || !is_lost_state(error_of(verdicts.front())) ||
            (*owner).*member != stateid)
          continue;
        lose(*owner);
        Compound free(router_);
        free.add_change(nfs4::FreeStateid{*stateid}).pin_to(&server);
        co_await refusal_of(free);
      }
    }
    io::Task<> pausing = pause(router_.loop, resources_.waiters, pause_between_tests, changed_);
    co_await std::move(pausing);
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the next reply tells of it again
  }
  is_testing_ = false;
}

void LockTable::review() {
  for (OwnerPointer& owner : owners_on(nullptr)) {
    const bool is_due = owner->is_orphan() || (owner->is_in_doubt && owner->ranges.empty());
    const bool is_reachable =
        owner->server == nullptr || router_.path_to(*owner->server) != nullptr;
    if (owner->is_busy || !is_due || !is_reachable) continue;
    io::detach(
        carry_out(std::move(owner), std::shared_ptr<Request>(new Request{Request::Kind::release})));
  }
}

}  // namespace keyhole::client::v4
