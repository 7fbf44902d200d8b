#include "keyhole/rpcrdma/io/coro/waiters.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::io {

void WaitQueue::notify() {
  while (!waiting_.empty()) waiting_.front().wake();
}

void WaitQueue::Waiter::start(std::coroutine_handle<> suspended, OperationId id) {
  task = suspended;
  operation = id;
  queue.waiting_.push_back(*this);
  owner.all_.push_back(*this);
}

void WaitQueue::Waiter::wake() {
  in_queue.unlink();
  owner.woken_.push_back(*this);
  if (!std::exchange(owner.posted_, true)) owner.loop_.post(owner);
}

Task<> Waiters::next_notice(WaitQueue& queue) {
  Waiter waiter{*this, queue};
  if (!closed_) co_await suspend(waiter);
  waiter.in_queue.unlink();
  waiter.in_owner.unlink();
  if (closed_ || waiter.cancelled) throw_if(errno_error(ECANCELED));
}

void Waiters::cancel(OperationId operation) {
  for (Waiter& waiter : all_) {
    if (waiter.operation != operation) continue;
    waiter.cancelled = true;
    waiter.wake();
  }
}

void Waiters::close() {
  closed_ = true;
  // Each waiter unlinks itself from both lists as it resumes.
  while (!all_.empty()) all_.front().task.resume();
}

// Tasks that are woken during this run wait for the next pass.
void Waiters::run() {
  posted_ = false;
  decltype(woken_) due;
  due.swap(woken_);
  while (!due.empty()) due.front().task.resume();
}

}  // namespace keyhole::io
