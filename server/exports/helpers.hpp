#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "keyhole/registration/non_movable.hpp"

namespace keyhole::server {

/// Threads for questions to a name server or a file system that may never be answered. Nobody waits
/// for these threads, so their work must own all that it uses. Thread-safe.
class Helpers : NonMovable {
 public:
  ~Helpers() {
    const std::scoped_lock lock(state_->mutex);
    state_->waiting.clear();
  }

  /// Throws std::system_error if there is no thread and none can be started.
  void run(std::function<void()> work) {
    const std::scoped_lock lock(state_->mutex);
    if (state_->threads < most_threads) {
      std::thread([state = state_] { state->serve(); }).detach();
      ++state_->threads;
    }
    state_->waiting.push_back(std::move(work));
  }

  template <class Work>
  auto start(Work work) {
    auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    run([task] { (*task)(); });
    return result;
  }

 private:
  static constexpr std::size_t most_threads = 32;

  struct State {
    void serve() {
      std::unique_lock lock(mutex);
      for (; !waiting.empty(); lock.lock()) {
        const std::function<void()> work = std::move(waiting.front());
        waiting.pop_front();
        lock.unlock();
        work();
      }
      --threads;
    }

    std::mutex mutex;
    std::deque<std::function<void()>> waiting;
    std::size_t threads = 0;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace keyhole::server
