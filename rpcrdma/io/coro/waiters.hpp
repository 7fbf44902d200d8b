#pragma once

#include <vector>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::io {

/// Tasks that wait for something other than a call, and can be cancelled like one. They all look
/// again at each notify(), in the order they came, so it suits a few hundred at most.
class Waiters final : Job {
 public:
  explicit Waiters(EventLoop& loop) : loop_(loop) {}
  ~Waiters() { loop_.withdraw(*this); }

  /// Throws std::system_error with ECANCELED.
  template <class Ready>
  Task<> until(Ready ready) {
    while (!ready()) co_await next_change();
  }

  /// They look in the loop's own time, never from within this.
  void notify();
  void cancel(OperationId operation);
  /// Cancels all, at once and from now on.
  void close();

 private:
  struct Waiter;

  Task<> next_change();
  void run() override;
  void resume_all();

  EventLoop& loop_;
  std::vector<Waiter*> waiting_;
  bool posted_ = false;
  bool closed_ = false;
};

}  // namespace keyhole::io
