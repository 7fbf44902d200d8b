#pragma once

#include <memory>
#include <thread>

#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::io {

/// Lets a loop's own thread make system calls that seldom block, but may do so for ever, such as a
/// write to a file system that can be frozen. That spares them the trip to another thread. If one
/// does block, the standby's thread runs the loop until the call returns.
///
/// The loop must be an io_context's, whose handlers can bear to run on that thread.
class Standby : NonMovable {
 public:
  /// Executed outside the loop, and then run as a job on it.
  class Call : public Job {
   public:
    virtual void execute() noexcept = 0;
    /// These two are on the loop. It is blocked, and the loop goes on without it.
    virtual void on_blocked() noexcept = 0;
    /// It will not be executed or run here, since one ahead of it is blocked.
    virtual void on_returned() noexcept = 0;

   protected:
    ~Call() = default;
  };

  explicit Standby(EventLoop& loop);
  ~Standby() { stop(); }

  /// On the loop. It is executed after this pass. Returns false while another call is blocked.
  bool try_submit(Call& call);
  /// Waits for the call that is being executed, and starts no more.
  void stop() noexcept;

 private:
  struct State;

  std::shared_ptr<State> state_;
  std::thread thread_;  // started by the first call
};

}  // namespace keyhole::io
