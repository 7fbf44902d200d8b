#include "keyhole/server/nfs/workers.hpp"

#include <sched.h>
#include <sys/stat.h>

namespace keyhole::server {
namespace {

constexpr std::size_t most_threads = 24;
constexpr std::size_t most_syncing_threads = 16;

}  // namespace

Workers::Workers(io::EventLoop& loop) : loop_(loop) {
  threads_.emplace_back([this] { serve(); });
}

void Workers::submit(Work& work, Lane lane) {
  std::unique_lock lock(mutex_);
  (lane == Lane::plain ? plain_ : syncing_).push(&work);
  wake_one(std::move(lock));
}

void Workers::release(std::shared_ptr<const void> resource) {
  std::unique_lock lock(mutex_);
  // Better to risk a slow close here than to run out of descriptors.
  if (released_.size() >= most_threads) return lock.unlock();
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
}

void Workers::wake_one(std::unique_lock<std::mutex> lock) {
  const std::size_t startable = plain_.size() + (released_.empty() ? 0 : 1) +
                                std::min(syncing_.size(), most_syncing_threads - syncing_threads_);
  const bool short_handed =
      !stopping_ && startable > idle_threads_ && threads_.size() < most_threads;
  lock.unlock();
  wanted_.notify_one();
  try {
    if (short_handed) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): those that exist will get to it
  }
}

bool Workers::may_start_sync() const noexcept {
  return !syncing_.empty() && syncing_threads_ < most_syncing_threads;
}

void Workers::serve() {
  // The client has applied its umask, so the server's own must leave no trace.
  if (::unshare(CLONE_FS) == 0) ::umask(0);
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_threads_;
    wanted_.wait(lock, [this] {
      return stopping_ || !released_.empty() || may_start_sync() || !plain_.empty();
    });
    --idle_threads_;
    if (stopping_) return;
    std::shared_ptr<const void> resource = released_.empty() ? nullptr : released_.pop();
    const bool syncs = may_start_sync();
    Work* work = syncs ? syncing_.pop() : plain_.empty() ? nullptr : plain_.pop();
    syncing_threads_ += syncs ? 1 : 0;
    lock.unlock();
    resource.reset();
    if (work != nullptr) {
      work->execute();
      loop_.post(*work);
    }
    lock.lock();
    syncing_threads_ -= syncs ? 1 : 0;
  }
}

}  // namespace keyhole::server
