#pragma once

#include <future>

#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::io {

/// Copies of something that belongs to a loop, for one other thread at a time. The loop makes each
/// between two of its jobs, so it never waits for the reader, and a loop that is stuck only makes
/// the reader use the copy before.
template <class T>
class Snapshots : NonMovable {
 public:
  /// It must be destroyed on the loop, or once that has stopped.
  Snapshots(EventLoop& loop, std::function<T()> take)
      : loop_(loop), take_(std::make_shared<std::function<T()>>(std::move(take))) {}

  void request() {
    if (next_.valid()) return;
    auto promise = std::make_shared<std::promise<T>>();
    next_ = promise->get_future();
    loop_.post([promise, weak = std::weak_ptr(take_)] {
      if (const auto take = weak.lock()) promise->set_value((*take)());
    });
  }

  /// After request().
  const T& await(TimePoint deadline) {
    if (next_.wait_until(deadline) == std::future_status::ready) latest_ = next_.get();
    return latest_;
  }

 private:
  EventLoop& loop_;
  std::shared_ptr<std::function<T()>> take_;
  std::future<T> next_;
  T latest_{};
};

}  // namespace keyhole::io
