#include "keyhole/rpcrdma/io/coro/waiters.hpp"

#include "keyhole/registration/error.hpp"

namespace keyhole::io {

struct Waiters::Waiter {
  void start(std::coroutine_handle<> suspended, OperationId id) {
    task = suspended;
    operation = id;
    owner.waiting_.push_back(this);
  }

  Waiters& owner;
  std::coroutine_handle<> task{};
  OperationId operation{};
  bool cancelled = false;
};

Task<> Waiters::next_change() {
  Waiter waiter{*this};
  if (!closed_) co_await suspend(waiter);
  if (closed_ || waiter.cancelled) throw_if(errno_error(ECANCELED));
}

void Waiters::notify() {
  if (!waiting_.empty() && !std::exchange(posted_, true)) loop_.post(*this);
}

void Waiters::cancel(OperationId operation) {
  for (Waiter* waiter : waiting_)
    waiter->cancelled = waiter->cancelled || waiter->operation == operation;
  notify();
}

void Waiters::close() {
  closed_ = true;
  resume_all();
}

void Waiters::run() {
  posted_ = false;
  resume_all();
}

void Waiters::resume_all() {
  for (const Waiter* waiter : std::exchange(waiting_, {})) waiter->task.resume();
}

}  // namespace keyhole::io
