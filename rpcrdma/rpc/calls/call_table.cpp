#include "keyhole/rpcrdma/rpc/calls/call_table.hpp"

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/trace.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"
#include "keyhole/rpcrdma/rpc/calls/message_codec.hpp"
#include "keyhole/rpcrdma/text/remedy.hpp"

namespace keyhole::rpc {
namespace {

using namespace std::chrono_literals;

// Dropping the connection disturbs every call on it, so a cancelled call's reply is given a moment.
constexpr Duration cancellation_grace = 500ms;
constexpr Duration first_delay = 50ms;
constexpr Duration longest_delay = 5s;

template <class List, class Predicate>
void move_if(List& from, List& to, const Predicate& predicate) {
  from.remove_and_dispose_if(predicate, [&](Call* call) { to.push_back(*call); });
}

// A strategy switch. It has no reply, so even its success is reported through on_failure().
class Barrier final : public Call {
 public:
  explicit Barrier(std::function<void(std::error_code)> on_done) : on_done_(std::move(on_done)) {}

 private:
  void on_reply(Reply& /*reply*/) override { on_failure({}); }
  void on_failure(std::error_code error) override {
    const std::unique_ptr<Barrier> self(this);
    on_done_(error);
  }

  std::function<void(std::error_code)> on_done_;
};

}  // namespace

CallTable::CallTable(Clock& clock, Counters& counters, ClientOptions options, Owner& owner)
    : clock_(clock),
      counters_(counters),
      options_(std::move(options)),
      owner_(owner),
      next_xid_(std::make_shared<std::uint32_t>(io::random_value<std::uint32_t>())),
      timer_(clock, [this] { check_deadlines(); }) {}

Call& CallTable::make_barrier(std::string strategy, std::function<void(std::error_code)> on_done,
                              io::OperationId operation) {
  Call& barrier = *new Barrier(std::move(on_done));
  barrier.new_strategy = std::move(strategy);
  barrier.operation = operation;
  barrier.is_barrier_ = true;
  return barrier;
}

bool CallTable::on_switched(std::error_code error) {
  Call& call = waiting_.front();
  if (!error && !call.is_barrier_) return true;
  waiting_.pop_front();
  call.on_failure(error);
  return false;
}

void CallTable::add(Call& call, std::optional<Duration> patience) {
  call.xid_ = Xid{(*next_xid_)++};
  call.cancelled_ = call.resent_ = false;
  call.delay_ = {};
  call.sent_at_ = {};
  call.give_up_at_ = patience ? deadline_after(clock_.now(), *patience) : TimePoint::max();
  watch(call.give_up_at_);
  waiting_.push_back(call);
}

void CallTable::add_again_later(Call& call) {
  call.xid_ = Xid{(*next_xid_)++};  // or the server's DRC would replay the same reply
  add_after_pause(call);
}

void CallTable::add_after_pause(Call& call) {
  call.delay_ = std::clamp(2 * call.delay_, first_delay, longest_delay);
  call.deadline_ = std::min(clock_.now() + call.delay_, call.give_up_at_);
  watch(call.deadline_);
  delayed_.push_back(call);
}

void CallTable::cancel(io::OperationId operation) {
  for (Call& call : in_flight_) {
    if (call.operation != operation) continue;
    call.cancelled_ = true;
    call.deadline_ = std::min(call.deadline_, clock_.now() + cancellation_grace);
    watch(call.deadline_);
  }
  List cancelled;
  for (List* list : {&waiting_, &delayed_}) {
    move_if(*list, cancelled, [&](const Call& call) { return call.operation == operation; });
  }
  fail_each(cancelled, errno_error(ECANCELED));
}

void CallTable::fail_all(std::error_code error) {
  for (List* list : {&waiting_, &delayed_}) in_flight_.splice(in_flight_.end(), *list);
  fail_in_flight(error);
}

void CallTable::fail_in_flight(std::error_code error) {
  // Moved aside first, because calls that their callbacks submit are for the next connection.
  List doomed;
  doomed.splice(doomed.end(), in_flight_);
  buckets_ = {};
  if (empty()) timer_.cancel();
  fail_each(doomed, error);
}

void CallTable::take_back_in_flight(std::error_code reason) {
  last_trouble_ = reason;
  List again;
  move_if(in_flight_, again, [](const Call& call) { return !call.cancelled_; });
  for (Call& call : again) {
    call.resent_ = true;
    watch(call.give_up_at_);
  }
  List lost;
  move_if(again, lost, [](const Call& call) { return call.resent_by_owner; });
  waiting_.splice(waiting_.begin(), again);
  fail_in_flight(reason);
  lost.clear_and_dispose([reason](Call* call) { call->on_lost(reason); });
}

void CallTable::hand_over(const std::function<void(Call&)>& take,
                          const std::function<void(const std::string&)>& on_switch) {
  List leaving;
  for (List* list : {&waiting_, &delayed_}) leaving.splice(leaving.end(), *list);
  while (!leaving.empty()) {
    Call& call = leaving.front();
    leaving.pop_front();
    if (!call.is_barrier_) {
      take(call);
    } else {
      on_switch(call.new_strategy);
      call.on_failure({});
    }
  }
}

void CallTable::adopt(Call& call, std::error_code reason) {
  last_trouble_ = reason;
  watch(call.give_up_at_);
  waiting_.push_back(call);
}

Call& CallTable::take(std::size_t slot) {
  Call& call = waiting_.front();
  waiting_.pop_front();
  in_flight_.push_back(call);
  call.next_in_bucket_ = std::exchange(buckets_[bucket_of(call.xid_)], &call);
  call.slot_ = slot;
  call.sent_at_ = clock_.now();
  call.deadline_ = std::min(deadline_after(call.sent_at_, options_.timeout), call.give_up_at_);
  KEYHOLE_TRACE(call_start, static_cast<std::uint32_t>(call.xid_), call.procedure.program,
                call.procedure.number);
  watch(call.deadline_);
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

inline void CallTable::note_end(const Call& call, const xdr::Reader* results) const {
  KEYHOLE_TRACE(call_end, static_cast<std::uint32_t>(call.xid_), results != nullptr);
  if (options_.observer) options_.observer(call, results, clock_.now() - call.sent_at_);
}

void CallTable::deliver(Call& call, xdr::Bytes reply, std::optional<std::size_t> placed) {
  ++answered_;
  if (last_trouble_) last_trouble_.clear();
  xdr::Reader in(reply);
  const std::error_code error = decode_reply_header(in, call.xid_, &call.rejection_detail_);
  if (error || call.cancelled_) return fail(call, error);
  remove(call);
  note_end(call, &in);
  Reply results(in, call.result_payload, placed, counters_);
  call.on_reply(results);
}

void CallTable::fail(Call& call, std::error_code error) {
  remove(call);
  note_end(call, nullptr);
  call.on_failure(call.cancelled_ ? errno_error(ECANCELED) : error);
}

void CallTable::fail_each(List& calls, std::error_code error) {
  while (!calls.empty()) {
    Call& call = calls.front();
    calls.pop_front();
    if (call.sent_at_ != TimePoint()) note_end(call, nullptr);
    call.on_failure(call.cancelled_ ? errno_error(ECANCELED) : error);
  }
}

void CallTable::remove(Call& call) noexcept {
  in_flight_.erase(in_flight_.iterator_to(call));
  Call** link = &buckets_[bucket_of(call.xid_)];
  while (*link != &call) link = &(*link)->next_in_bucket_;
  *link = call.next_in_bucket_;
}

void CallTable::watch(TimePoint deadline) {
  if (deadline == TimePoint::max() || (timer_.running() && timer_due_ <= deadline)) return;
  timer_due_ = deadline;
  timer_.expire_at(deadline);
}

void CallTable::check_deadlines() {
  const TimePoint now = clock_.now();
  move_if(delayed_, waiting_, [&](const Call& call) { return call.deadline_ <= now; });
  List expired;
  move_if(waiting_, expired, [&](const Call& call) { return call.give_up_at_ <= now; });
  for (const Call& call : delayed_) watch(call.deadline_);
  for (const Call& call : waiting_) watch(call.give_up_at_);
  check_in_flight(now);
  if (!waiting_.empty()) owner_.on_calls_waiting();
  if (!expired.empty()) fail_each(expired, out_of_patience());
}

void CallTable::check_in_flight(TimePoint now) {
  const auto first = std::ranges::min_element(in_flight_, {}, &Call::deadline_);
  if (first == in_flight_.end()) return;
  if (first->deadline_ > now) return watch(first->deadline_);
  if (first->cancelled_) {
    return owner_.on_overdue(make_error(
        Errc::connection_lost, "the connection was dropped to take back a cancelled call"));
  }
  owner_.on_overdue(explain(errno_error(ETIMEDOUT),
                            fmt::format("the server did not answer in {:g} s; check that it is "
                                        "running, or {}",
                                        std::chrono::duration<double>(options_.timeout).count(),
                                        options_.timeout_remedy)));
}

std::error_code CallTable::out_of_patience() const {
  const std::string cause =
      last_trouble_ ? without_remedy(last_trouble_) : "the server is too slow";
  return explain(errno_error(ETIMEDOUT),
                 with_remedy("timed out: " + cause, owner_.patience_remedy()));
}

}  // namespace keyhole::rpc
