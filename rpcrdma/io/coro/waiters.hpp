#pragma once

#include <boost/intrusive/list.hpp>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::io {

class Waiters;

/// The tasks that wait for one resource. It must outlive their waits.
class WaitQueue : NonMovable {
 public:
  /// Has the waiters recheck their conditions in FIFO order, from a job, never within this call.
  void notify();

 private:
  friend class Waiters;

  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  struct Waiter {
    void start(std::coroutine_handle<> suspended, OperationId id);
    void wake();

    Waiters& owner;
    WaitQueue& queue;
    std::coroutine_handle<> task{};
    OperationId operation{};
    bool cancelled = false;
    Hook in_queue{};  // in the resource's queue, and later in `woken_`
    Hook in_owner{};
  };

  template <Hook Waiter::* hook>
  using List = boost::intrusive::list<Waiter, boost::intrusive::member_hook<Waiter, Hook, hook>,
                                      boost::intrusive::constant_time_size<false>>;

  List<&Waiter::in_queue> waiting_;
};

/// Tasks that wait for something other than a call, and can be cancelled like one.
class Waiters final : Job {
 public:
  explicit Waiters(EventLoop& loop) : loop_(loop) {}
  ~Waiters() { loop_.withdraw(*this); }

  /// Asks `ready` now, and each time that `queue` is notified. Throws std::system_error with
  /// ECANCELED.
  template <class Ready>
  Task<> until(WaitQueue& queue, Ready ready) {
    while (!ready()) co_await next_notice(queue);
  }

  void cancel(OperationId operation);
  /// Cancels all, at once and from now on.
  void close();

 private:
  friend class WaitQueue;
  using Waiter = WaitQueue::Waiter;

  Task<> next_notice(WaitQueue& queue);
  void run() override;

  EventLoop& loop_;
  WaitQueue::List<&Waiter::in_owner> all_;
  WaitQueue::List<&Waiter::in_queue> woken_;
  bool posted_ = false;
  bool closed_ = false;
};

}  // namespace keyhole::io
