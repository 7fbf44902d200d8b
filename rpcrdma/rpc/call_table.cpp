#include "keyhole/rpcrdma/rpc/call_table.hpp"

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/random.hpp"

namespace keyhole::rpc {
namespace {

// Dropping the connection ends every call on it, so a cancelled call's reply is given a moment.
constexpr Duration cancellation_grace = std::chrono::milliseconds(500);

}  // namespace

CallTable::CallTable(Clock& clock, Counters& counters, Credential credential, Duration timeout,
                     std::function<void(std::error_code)> on_overdue)
    : clock_(clock),
      counters_(counters),
      credential_(std::move(credential)),
      timeout_(timeout),
      on_overdue_(std::move(on_overdue)),
      next_xid_(io::random_value<std::uint32_t>()),
      timer_(clock, [this] { check_deadlines(); }) {}

void CallTable::add(Call& call) {
  call.xid_ = Xid{next_xid_++};
  call.cancelled_ = false;
  waiting_.push_back(call);
}

void CallTable::cancel(io::OperationId operation) {
  for (Call& call : in_flight_) {
    if (call.operation != operation) continue;
    call.cancelled_ = true;
    call.deadline_ = std::min(call.deadline_, clock_.now() + cancellation_grace);
  }
  check_deadlines();

  List cancelled;
  waiting_.remove_and_dispose_if([&](const Call& call) { return call.operation == operation; },
                                 [&](Call* call) { cancelled.push_back(*call); });
  fail_each(cancelled, errno_error(ECANCELED));
}

void CallTable::fail_all(std::error_code error) {
  in_flight_.splice(in_flight_.end(), waiting_);
  fail_in_flight(error);
}

void CallTable::fail_in_flight(std::error_code error) {
  // Moved aside first, because what the calls submit as they fail is for the next connection.
  List doomed;
  doomed.splice(doomed.end(), in_flight_);

  buckets_ = {};
  timer_.cancel();
  fail_each(doomed, error);
}

Call& CallTable::take(std::size_t slot) {
  Call& call = waiting_.front();
  waiting_.pop_front();
  in_flight_.push_back(call);
  call.next_in_bucket_ = std::exchange(buckets_[bucket_of(call.xid_)], &call);
  call.slot_ = slot;
  call.deadline_ = clock_.now() + timeout_;
  if (!timer_.running()) timer_.expire_at(call.deadline_);
  ++taken_;
  ++counters_.calls;
  return call;
}

std::optional<std::size_t> CallTable::find(Xid xid) const noexcept {
  for (const Call* call = buckets_[bucket_of(xid)]; call != nullptr; call = call->next_in_bucket_) {
    if (call->xid_ == xid) return call->slot_;
  }
  return std::nullopt;
}

void CallTable::deliver(Call& call, xdr::Bytes reply, std::optional<std::size_t> placed) {
  xdr::Reader in(reply);
  const std::error_code error = decode_reply_header(in, call.xid_);
  if (error || call.cancelled_) return fail(call, error);
  remove(call);
  Reply results(in, call.result_payload, placed, counters_);
  call.on_reply(results);
}

void CallTable::fail(Call& call, std::error_code error) {
  remove(call);
  call.on_failure(call.cancelled_ ? errno_error(ECANCELED) : error);
}

void CallTable::fail_each(List& calls, std::error_code error) {
  while (!calls.empty()) {
    Call& call = calls.front();
    calls.pop_front();
    call.on_failure(call.cancelled_ ? errno_error(ECANCELED) : error);
  }
}

void CallTable::remove(Call& call) noexcept {
  in_flight_.erase(in_flight_.iterator_to(call));
  Call** link = &buckets_[bucket_of(call.xid_)];
  while (*link != &call) link = &(*link)->next_in_bucket_;
  *link = call.next_in_bucket_;
}

void CallTable::check_deadlines() {
  const auto first = std::ranges::min_element(in_flight_, {}, &Call::deadline_);
  if (first == in_flight_.end()) return;
  if (first->deadline_ > clock_.now()) return timer_.expire_at(first->deadline_);
  if (first->cancelled_) {
    return on_overdue_(make_error(Errc::connection_lost,
                                  "the connection was dropped to take back a cancelled call"));
  }
  on_overdue_(explain(
      errno_error(ETIMEDOUT),
      fmt::format("the server did not answer in {:g} s; check that it is running, or raise timeo",
                  std::chrono::duration<double>(timeout_).count())));
}

}  // namespace keyhole::rpc
