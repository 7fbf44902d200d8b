#include "keyhole/server/nfs/workers.hpp"

#include <sched.h>
#include <sys/stat.h>

namespace keyhole::server {
namespace {

constexpr std::size_t most_threads = 24;
constexpr std::size_t most_syncing_threads = 16;
constexpr Duration longest_idle = std::chrono::seconds(30);
constexpr Duration review_interval = std::chrono::seconds(3);

}  // namespace

Workers::Workers(io::EventLoop& loop) : loop_(loop), review_(loop, [this] { review(); }) {}

void Workers::submit(Work& work, Lane lane) {
  if (!review_.running()) review_.expire_after(review_interval);
  std::unique_lock lock(mutex_);
  (lane == Lane::plain ? plain_ : syncing_).waiting.push(&work);
  wake_one(std::move(lock));
}

// Only these threads open what is released, and each first closes what is waiting. So the queue
// cannot grow while they are stuck.
void Workers::release(std::shared_ptr<const void> resource) noexcept {
  if (!loop_.running_in_this_thread()) return;
  std::unique_lock lock(mutex_);
  if (stopping_) return lock.unlock();
  released_.push(std::move(resource));
  wake_one(std::move(lock));
}

void Workers::stop() noexcept {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wanted_.notify_all();
  threads_.clear();
  ended_.clear();
}

void Workers::wake_one(std::unique_lock<std::mutex> lock) {
  const std::size_t startable =
      plain_.waiting.size() + (released_.empty() ? 0 : 1) +
      std::min(syncing_.waiting.size(), most_syncing_threads - syncing_threads_);
  if (!stopping_ && startable > idle_threads_ && threads_.size() < most_threads) {
    ended_.clear();
    const auto added = threads_.emplace(threads_.end());
    try {
      *added = std::jthread([this, added] { serve(added); });
      ++idle_threads_;
    } catch (const std::system_error&) {
      threads_.erase(added);  // those that exist will get to it, or else the review
    }
  }
  lock.unlock();
  wanted_.notify_one();
}

// Calls that wait for a stuck export hold their connection's credits and their client's share of
// the memory, which its calls to other exports need. So those that have not started are given back.
void Workers::review() {
  std::vector<Work*> declined;
  {
    const std::scoped_lock lock(mutex_);
    for (Queue* queue : {&plain_, &syncing_}) {
      while (queue->started_at_review == queue->started && !queue->waiting.empty())
        declined.push_back(queue->waiting.pop());
      queue->started_at_review =
          queue->waiting.empty() ? std::nullopt : std::optional(queue->started);
      if (queue->started_at_review) review_.expire_after(review_interval);
    }
  }
  for (Work* work : declined) {
    work->decline();
    loop_.post(work->job());
  }
}

bool Workers::may_start_sync() const noexcept {
  return !syncing_.waiting.empty() && syncing_threads_ < most_syncing_threads;
}

void Workers::serve(Threads::iterator self) {
  // The client has applied its umask, so the server's own must leave no trace.
  if (::unshare(CLONE_FS) == 0) ::umask(0);
  std::unique_lock lock(mutex_);
  for (;; ++idle_threads_) {
    const bool wanted = wanted_.wait_for(lock, longest_idle, [this] {
      return stopping_ || !released_.empty() || may_start_sync() || !plain_.waiting.empty();
    });
    --idle_threads_;
    if (stopping_) return;
    if (!wanted) return ended_.splice(ended_.end(), threads_, self);
    std::shared_ptr<const void> resource = released_.empty() ? nullptr : released_.pop();
    const bool syncs = may_start_sync();
    Queue& queue = syncs ? syncing_ : plain_;
    Work* const work = queue.waiting.empty() ? nullptr : queue.waiting.pop();
    queue.started += work != nullptr ? 1 : 0;
    syncing_threads_ += syncs ? 1 : 0;
    lock.unlock();
    resource.reset();
    if (work != nullptr) {
      work->execute();
      loop_.post(work->job());
    }
    lock.lock();
    syncing_threads_ -= syncs ? 1 : 0;
  }
}

}  // namespace keyhole::server
