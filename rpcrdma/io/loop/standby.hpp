#pragma once

#include <memory>
#include <thread>

#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::io {

/// Lets a loop's own thread make system calls that seldom block, but may do so for ever, such as a
/// write to a file system that can be frozen. That saves the hand-off to a worker thread. If a call
/// does block, a standby thread runs the loop until the call returns.
///
/// The loop must belong to an io_context whose handlers may run on the standby thread.
class Standby : NonMovable {
 public:
  /// Executed outside the loop, and then run as a job on it.
  class Call : public Job {
   public:
    virtual void execute() noexcept = 0;
    /// On the loop: this call is blocked, and the standby thread has taken over the loop.
    virtual void on_blocked() noexcept = 0;
    /// On the loop: this call is handed back unexecuted, because one ahead of it is blocked.
    virtual void on_returned() noexcept = 0;

   protected:
    ~Call() = default;
  };

  explicit Standby(EventLoop& loop);
  ~Standby() { stop(); }

  /// On the loop. `call` is executed after this pass. Returns false while another call is blocked.
  bool try_submit(Call& call);
  /// Waits for the call that is being executed, and starts no more.
  void stop() noexcept;

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;  // started by the first call
};

}  // namespace keyhole::io
