#include "keyhole/client/nfs4/lock_table.hpp"

#include "keyhole/client/core/names.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"

namespace keyhole::client::v4 {
namespace {

using namespace std::chrono_literals;
using nfs4::Share;

// The server tells of a free lock only on a back channel, so a waiter asks again.
constexpr Duration first_wait = 1ms;
constexpr Duration longest_wait = 200ms;
constexpr std::size_t most_open_results = 256;
constexpr std::size_t most_denial_bytes = 32 + nfs4::max_owner;

std::uint64_t length_of(ByteRange range) noexcept {
  return range.last == UINT64_MAX ? nfs4::to_the_end : range.last - range.first + 1;
}

nfs4::LockType type_of(LockMode mode) noexcept {
  return mode == LockMode::exclusive ? nfs4::LockType::write : nfs4::LockType::read;
}

nfs4::Stateid latest(const nfs4::Stateid& stateid) noexcept { return {0, stateid.other}; }

// Nothing if the operation has succeeded.
std::optional<RangeLock> read_denial(Results& results, nfs4::Opcode opcode) {
  const std::error_code error = results.enter(opcode);
  if (error != error_of(Status::denied)) {
    throw_if(error);
    return std::nullopt;
  }
  const auto denial = xdr::decode<nfs4::LockDenied>(results.in);
  const bool is_shared =
      denial.type == nfs4::LockType::read || denial.type == nfs4::LockType::read_waiting;
  const bool has_end =
      denial.length != nfs4::to_the_end && denial.length - 1 < UINT64_MAX - denial.offset;
  return RangeLock{{denial.offset, has_end ? denial.offset + denial.length - 1 : UINT64_MAX},
                   is_shared ? LockMode::shared : LockMode::exclusive};
}

// A reply may be read after the recovery that another has set off.
bool is_outdated(const Compound& call) noexcept {
  return call.lost() || (call.epoch && call.epoch != call.server->epoch);
}

}  // namespace

io::Task<> return_delegation(Router& router, const File& file, RemoteServer& server,
                             std::optional<nfs4::Stateid> delegation) {
  if (!delegation) co_return;
  Compound call(router, file);
  call.add_change(nfs4::ReturnDelegation{*delegation}).pin_to(&server);
  co_await refusal_of(call);
}

LockTable::Owner* LockTable::find(const File& file) const {
  const auto found = file.has_lock_owner() ? owners_.find(file.lock_owner().get()) : owners_.end();
  return found != owners_.end() &&
                 std::ranges::equal(found->second->file.opaque_handle(), file.opaque_handle())
             ? found->second.get()
             : nullptr;
}

LockTable::OwnerPointer LockTable::owner_for(const File& file) {
  OwnerPointer& owner = owners_[file.lock_owner().get()];
  if (!owner) {
    owner = std::make_shared<Owner>(
        Owner{file.lock_owner(), file.without_lock_owner(), std::to_string(++owners_made_)});
  }
  if (find(file) == nullptr)
    throw_if(explain(errno_error(EINVAL), "the lock-owner has another file; use as_lock_owner()"));
  return owner;
}

// Without a server, all of them.
std::vector<LockTable::OwnerPointer> LockTable::owners_on(const RemoteServer* server) const {
  std::vector<OwnerPointer> found;
  for (const auto& [identity, owner] : owners_) {
    if (server == nullptr || owner->server == server) found.push_back(owner);
  }
  return found;
}

// The session is a fence too: it ends with the lease, so a use that the open does not cover is as
// safe with the anonymous stateid.
LockTable::Authority LockTable::authority_of(const File& file, Share needed) const {
  const Owner* const owner = find(file);
  if (owner == nullptr || owner->ranges.empty()) return {};
  return {owner->server,
          owner->locks && overlap(owner->access, needed) ? *owner->locks : nfs4::Stateid()};
}

std::error_code LockTable::interpret(const File& file, std::error_code refusal) {
  Owner* const owner = find(file);
  if (owner == nullptr || !is_lost_state(refusal)) return refusal;
  lose(*owner);
  return make_error(Errc::state_lost);
}

void LockTable::lose(Owner& owner) {
  owner.is_in_doubt = owner.open.has_value();
  if (owner.ranges.empty() || owner.identity->has_lost_locks.exchange(true)) return;
  if (resources_.on_locks_lost) resources_.on_locks_lost(owner.file);
}

// What it has on a server that cannot be reached passes to an orphan, to be released once that is
// back. A server may keep a lapsed client's locks, and would renew them along with its lease.
void LockTable::set_aside(Owner& owner) {
  if (owner.open) {
    const auto orphan = std::make_shared<Owner>(Owner{std::make_shared<LockOwner>(),
                                                      owner.file,
                                                      owner.name,
                                                      {},
                                                      owner.server,
                                                      owner.access,
                                                      owner.open,
                                                      owner.locks});
    orphan->is_in_doubt = true;
    owners_[orphan->identity.get()] = orphan;
  }
  owner.name = std::to_string(++owners_made_);
  owner.forget_stateids();
  owner.server = nullptr;
  owner.is_in_doubt = false;
}

io::Task<> LockTable::lock(const File& file, RangeLock wanted) {
  for (Duration time = first_wait;; time = std::min(2 * time, longest_wait)) {
    const std::function<bool()> has_seen_unlock = [this, before = unlocks_] {
      return unlocks_ != before;
    };
    const bool is_granted = co_await try_lock(file, wanted);
    if (is_granted) co_return;
    co_await pause(router_.loop, resources_.waiters, time, changed_, has_seen_unlock);
  }
}

io::Task<bool> LockTable::try_lock(const File& file, RangeLock wanted) {
  return perform(owner_for(file), Request::Kind::lock, wanted);
}

io::Task<std::optional<RangeLock>> LockTable::test_lock(const File& file, RangeLock wanted) {
  const OwnerPointer owner = owner_for(file);
  Compound call(router_, file);
  if (!owner->ranges.empty()) call.server = owner->server;
  call.add(nfs4::TestLock{type_of(wanted.mode),
                          wanted.range.first,
                          length_of(wanted.range),
                          {.name = nfs4::OwnerName::of(owner->name)}},
           most_denial_bytes);
  const auto decode = [](Results& results) { return read_denial(results, nfs4::Opcode::lockt); };
  co_return co_await result_of(call, decode);
}

io::Task<> LockTable::unlock(const File& file, ByteRange range) {
  const RangeLock lock{range};
  if (find(file) != nullptr) co_await perform(owner_for(file), Request::Kind::unlock, lock);
}

io::Task<> LockTable::release_locks(const File& file) {
  const RangeLock all;
  if (find(file) != nullptr) co_await perform(owner_for(file), Request::Kind::release, all);
}

io::Task<> LockTable::release_all() {
  const RangeLock all;
  const std::vector<OwnerPointer> owners = owners_on(nullptr);
  for (const OwnerPointer& owner : owners) {
    try {
      co_await perform(owner, Request::Kind::release, all);
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the lease will lapse instead
    }
  }
}

io::Task<bool> LockTable::perform(OwnerPointer owner, Request::Kind kind, RangeLock lock) {
  const std::shared_ptr<Request> request(new Request{kind, lock});
  io::detach(carry_out(std::move(owner), request));
  const auto is_done = [&request] { return request->is_done; };
  try {
    co_await resources_.waiters.until(request->done, is_done);
  } catch (const std::system_error&) {
    request->is_abandoned = true;
    if (!request->is_done || (kind == Request::Kind::lock && !request->is_granted)) throw;
  }
  throw_if(request->error);
  co_return request->is_granted;
}

io::Task<> LockTable::carry_out(OwnerPointer owner, std::shared_ptr<Request> request) {
  const auto is_its_turn = [&owner] { return !owner->is_busy; };
  try {
    co_await resources_.waiters.until(changed_, is_its_turn);
    owner->is_busy = true;
    io::Task<> step = request->kind == Request::Kind::lock ? take(*owner, *request)
                                                           : give_up(*owner, request->lock.range);
    co_await std::move(step);
    if (request->kind == Request::Kind::release) co_await close(*owner);
  } catch (const std::system_error& failure) {
    request->error = failure.code();
    if (outcome_is_unknown(failure.code()) || is_lost_state(failure.code())) lose(*owner);
    if (is_lost_state(failure.code())) request->error = make_error(Errc::state_lost);
  }
  owner->is_busy = false;
  request->is_done = true;
  request->done.notify();
  changed_.notify();
  if (!owner->open && owner->ranges.empty() && owner.use_count() == 2 &&
      request->kind == Request::Kind::release) {
    owners_.erase(owner->identity.get());
  }
}

// After this its stateids are those of the server's current epoch.
io::Task<> LockTable::await_recovery(Owner& owner) {
  while (owner.server != nullptr) {
    if (owner.ranges.empty() && router_.path_to(*owner.server) == nullptr)
      co_return set_aside(owner);
    if (owner.server->is_ready()) co_return;
    Compound sequence(router_);
    sequence.server = owner.server;
    try {
      co_await sequence.perform();
    } catch (const std::system_error& failure) {
      if (failure.code() != Errc::state_lost) throw;
    }
  }
}

// A restart can leave the owner with weaker locks, although the request is not granted.
io::Task<> LockTable::take(Owner& owner, Request& request) {
  RangeSet before = owner.ranges;
  try {
    co_await ask_for(owner, request);
  } catch (const std::system_error&) {
    if (owner.ranges != before) lose(owner);
    throw;
  }
  if (request.is_granted) owner.ranges = owner.ranges.with(request.lock.range, request.lock.mode);
  if (owner.ranges != before && (request.is_abandoned || !request.is_granted))
    co_await take_back(owner, std::move(before), request.lock);
}

io::Task<> LockTable::ask_for(Owner& owner, Request& request) {
  const RangeLock wanted = request.lock;
  const Share needed = wanted.mode == LockMode::exclusive ? Share::write : Share::read;
  for (bool has_reopened = false; !request.is_abandoned;) {
    co_await await_recovery(owner);
    if (owner.identity->has_lost_locks) throw_if(make_error(Errc::state_lost));
    if (owner.is_in_doubt) co_await close(owner);
    Compound call(router_, owner.file);
    call.pin_to(owner.server);
    if (!owner.open || !overlap(owner.access, needed)) {
      co_await open(call, owner, needed, nfs4::Claim::Kind::handle);
      continue;
    }
    const Change change(owner, call, wanted.range, wanted.mode);
    try {
      request.is_granted = co_await send_lock(call, owner, wanted, false);
    } catch (const std::system_error& failure) {
      // An open with no lock under it can simply be made again.
      if (!is_lost_state(failure.code()) || !owner.ranges.empty() ||
          std::exchange(has_reopened, true))
        throw;
      owner.forget_stateids();
      continue;
    }
    if (!is_outdated(call)) co_return;
  }
}

// The caller believes that it has what it had before. A stronger lock may stay, but not a weaker
// one. No other owner can have written under that, so it is safe to make it exclusive again.
io::Task<> LockTable::take_back(Owner& owner, RangeSet before, RangeLock asked) {
  for (const RangeLock& held : before.locks()) {
    if (asked.mode != LockMode::shared || !held.conflicts_with(asked)) continue;
    Request upgrade{Request::Kind::lock, held};
    try {
      co_await take(owner, upgrade);
    } catch (const std::system_error&) {  // NOLINT(*-empty-catch): it is not granted then
    }
    if (!upgrade.is_granted) lose(owner);
  }
  const std::vector<ByteRange> added = before.gaps_in(asked.range);
  for (const ByteRange range : added) co_await give_up(owner, range);
}

io::Task<> LockTable::open(Compound& call, Owner& owner, Share access, nfs4::Claim::Kind claim) {
  call.add_change(
      nfs4::Open{.access = static_cast<std::uint32_t>(access) | nfs4::Open::want_no_delegation,
                 .owner = {.name = nfs4::OwnerName::of(owner.name)},
                 .claim = {claim}},
      most_open_results);
  std::optional<nfs4::Stateid> delegation;
  call.decoder = [&](Results& results) {
    const auto opened = results.get<nfs4::Open>();
    if (opened.delegation.is_granted()) delegation = opened.delegation.stateid;
    if (is_outdated(call)) return;
    owner.server = &call.answerer();
    owner.access = owner.open ? owner.access | access : access;
    owner.open = latest(opened.stateid);
  };
  co_await call.perform();
  if (delegation && call.role != SequencedCall::Role::setup)
    co_await return_delegation(router_, owner.file, call.answerer(), delegation);
}

io::Task<bool> LockTable::send_lock(Compound& call, Owner& owner, RangeLock wanted,
                                    bool is_reclaim) {
  const nfs4::Locker locker{!owner.locks,
                            owner.locks.value_or(*owner.open),
                            {*owner.server->client, nfs4::OwnerName::of(owner.name)}};
  call.add_change(nfs4::Lock{type_of(wanted.mode), is_reclaim, wanted.range.first,
                             length_of(wanted.range), locker},
                  most_denial_bytes);
  return result_of(call, [&](Results& results) {
    if (read_denial(results, nfs4::Opcode::lock) || is_outdated(call)) return false;
    owner.locks = latest(xdr::decode<nfs4::Stateid>(results.in));
    return true;
  });
}

// Once it has begun, the range counts as unlocked here, whatever becomes of the call.
io::Task<> LockTable::give_up(Owner& owner, ByteRange range) {
  const bool holds_any = owner.ranges.conflict_with({range, LockMode::exclusive}) != nullptr;
  std::exception_ptr failure;
  try {
    for (bool is_done = !holds_any; !is_done;) {
      co_await await_recovery(owner);
      if (owner.identity->has_lost_locks || !owner.locks) break;
      Compound call(router_, owner.file);
      call.pin_to(owner.server);
      call.add_change(
          nfs4::Unlock{.stateid = *owner.locks, .offset = range.first, .length = length_of(range)});
      const Change change(owner, call, range, std::nullopt);
      co_await call.perform();
      is_done = !is_outdated(call);
    }
  } catch (const std::system_error& error) {
    lose(owner);
    if (!is_lost_state(error.code()) && error.code() != Errc::state_lost &&
        error.code() != ServerStatus::stale)
      failure = std::current_exception();
  }
  owner.ranges = owner.ranges.with(range, std::nullopt);
  ++unlocks_;
  if (owner.ranges.empty()) owner.identity->has_lost_locks = false;
  if (failure) std::rethrow_exception(failure);
  if (owner.ranges.empty() && owner.is_in_doubt) co_await close(owner);
}

// A server may refuse a CLOSE while there are locks under the open.
io::Task<> LockTable::close(Owner& owner) {
  if (owner.open) co_await await_recovery(owner);
  if (owner.locks && owner.is_in_doubt) {
    Compound call(router_, owner.file);
    call.add_change(nfs4::Unlock{.stateid = *owner.locks, .length = nfs4::to_the_end})
        .pin_to(owner.server);
    co_await refusal_of(call);
  }
  if (owner.open) {
    Compound call(router_, owner.file);
    call.add_change(nfs4::Close{.stateid = *owner.open}).pin_to(owner.server);
    co_await refusal_of(call);
  }
  owner.forget_stateids();
  owner.server = nullptr;
  owner.is_in_doubt = false;
}

}  // namespace keyhole::client::v4
