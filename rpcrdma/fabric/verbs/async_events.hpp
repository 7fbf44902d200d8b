#pragma once

#include <infiniband/verbs.h>

#include <functional>
#include <mutex>
#include <vector>

#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::fabric::verbs {

struct AsyncEvent {
  ibv_event_type type{};
  int port = 0;  ///< of an event about a port
};

/// A device's asynchronous events. They come on one descriptor for the whole process, so whichever
/// loop reads them passes each to the loops of its subscribers.
class AsyncEvents : NonMovable {
 public:
  /// What a subscriber hears of, besides the failure of the device.
  struct Subject {
    int port = 0;  ///< 0 for all
    const ibv_qp* queue_pair = nullptr;
    const ibv_cq* completion_queue = nullptr;
    const ibv_srq* shared_queue = nullptr;
  };

  /// Belongs to its loop. It hears only of events that come after it was made.
  class Subscription final : io::Job {
   public:
    /// `on_event` must not destroy the subscription.
    Subscription(AsyncEvents& events, io::EventLoop& loop, Subject subject,
                 std::function<void(const AsyncEvent&)> on_event);
    ~Subscription();

    /// Delivers the events that have come, without waiting for the loop to notice them.
    void catch_up();

   private:
    friend class AsyncEvents;

    void run() override;
    void deliver();

    AsyncEvents& events_;
    io::EventLoop& loop_;
    Subject subject_;
    std::function<void(const AsyncEvent&)> on_event_;
    // These two are guarded by the mutex of `events_`.
    std::vector<AsyncEvent> pending_;
    bool posted_ = false;
  };

  /// Throws std::system_error.
  explicit AsyncEvents(ibv_context* context);

  /// From any thread: takes all that the device has. Returns false if no more can ever come.
  bool read();

 private:
  // A subscriber whose loop is not running keeps only the latest, however long a port flaps.
  static constexpr std::size_t most_pending = 64;

  ibv_context* context_;
  std::mutex mutex_;
  std::vector<Subscription*> subscriptions_;
};

}  // namespace keyhole::fabric::verbs
