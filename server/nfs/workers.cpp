#include "keyhole/server/nfs/workers.hpp"

#include <sched.h>
#include <sys/stat.h>

#include "keyhole/server/files/export_table.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_threads = 24;
constexpr std::size_t most_syncing_threads = 16;
// With the quarter that a blocked batch of writes may hold, this leaves an eighth.
constexpr double most_of_a_connection = 5.0 / 8;
constexpr Duration longest_idle = std::chrono::seconds(30);
constexpr Duration review_interval = std::chrono::seconds(3);

}  // namespace

Workers::Claim claim_of(const rpc::ServerCall& call, const ExportTable& exports) noexcept {
  if (exports.size() == 1) return {};
  return {call.peer().bits(), call.share_of_connection()};
}

Workers::Workers(io::EventLoop& loop) : loop_(loop), review_(loop, [this] { review(); }) {
  running_.reserve(most_threads);
}

void Workers::submit(Work& work, Lane lane, const Claim& claim) {
  const Item item{&work, lane, claim};
  std::unique_lock lock(mutex_);
  // Behind work that is known to be stuck, waiting for the review would only hold the connection.
  if (!has_room_for(item, loop_.now() - review_interval)) {
    lock.unlock();
    return decline(work);
  }
  (lane == Lane::plain ? plain_ : syncing_).waiting.push(item);
  wake_one(std::move(lock));
  if (!review_.running()) review_.expire_after(review_interval);
}

void Workers::decline(Work& work) {
  work.decline();
  loop_.post(work.job());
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
  const auto syncing_threads =
      static_cast<std::size_t>(std::ranges::count(running_, Lane::syncing, &Item::lane));
  const std::size_t startable =
      plain_.waiting.size() + (released_.empty() ? 0 : 1) +
      std::min(syncing_.waiting.size(), most_syncing_threads - syncing_threads);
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
        declined.push_back(queue->waiting.pop().work);
      queue->started_at_review =
          queue->waiting.empty() ? std::nullopt : std::optional(queue->started);
      if (queue->started_at_review) review_.expire_after(review_interval);
    }
  }
  for (Work* work : declined) decline(*work);
}

// Beside the running work that had started by then.
bool Workers::has_room_for(const Item& item, TimePoint started_by) const noexcept {
  std::size_t threads = 0;
  std::size_t syncing_threads = 0;
  double share = 0;
  for (const Item& other : running_) {
    if (other.start > started_by) continue;
    ++threads;
    if (other.lane == Lane::syncing) ++syncing_threads;
    if (other.claim.client == item.claim.client) share += other.claim.share;
  }
  return threads < most_threads &&
         (item.lane == Lane::plain || syncing_threads < most_syncing_threads) &&
         (share == 0 || share + item.claim.share <= most_of_a_connection);
}

Workers::Queue* Workers::next_queue() noexcept {
  for (Queue* queue : {&syncing_, &plain_}) {
    if (!queue->waiting.empty() && has_room_for(queue->waiting.front())) return queue;
  }
  return nullptr;
}

void Workers::serve(Threads::iterator self) {
  // The client has applied its umask, so the server's own must leave no trace.
  if (::unshare(CLONE_FS) == 0) ::umask(0);
  std::unique_lock lock(mutex_);
  for (;; ++idle_threads_) {
    const bool wanted = wanted_.wait_for(lock, longest_idle, [this] {
      return stopping_ || !released_.empty() || next_queue() != nullptr;
    });
    --idle_threads_;
    if (stopping_) return;
    if (!wanted) return ended_.splice(ended_.end(), threads_, self);
    std::shared_ptr<const void> resource = released_.empty() ? nullptr : released_.pop();
    Item item;
    if (Queue* const queue = next_queue()) {
      item = queue->waiting.pop();
      item.start = std::chrono::steady_clock::now();
      ++queue->started;
      running_.push_back(item);
      // The end of one claim can make room for several.
      if (item.claim.share > 0 && next_queue() != nullptr) wanted_.notify_one();
    }
    lock.unlock();
    resource.reset();
    if (item.work != nullptr) {
      item.work->execute();
      loop_.post(item.work->job());
    }
    lock.lock();
    // The work may have been submitted again by now. Then this is the older of its two entries.
    if (item.work != nullptr) running_.erase(std::ranges::find(running_, item.work, &Item::work));
  }
}

}  // namespace keyhole::server
