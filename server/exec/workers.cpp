#include "keyhole/server/exec/workers.hpp"

#include <sched.h>
#include <sys/stat.h>

#include <boost/container/static_vector.hpp>

#include "keyhole/server/exports/export_set.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_threads = 24;
constexpr std::size_t most_syncing_threads = 16;
// With the quarter that a blocked WriteBatch may hold, this leaves an eighth for other exports.
constexpr double most_of_a_connection = 5.0 / 8;
constexpr Duration longest_idle = std::chrono::seconds(30);
constexpr Duration review_interval = std::chrono::seconds(3);

}  // namespace

Workers::Claim claim_of(const rpc::ServerCall& call, const ExportSet& exports) noexcept {
  if (exports.size() == 1) return {};
  return {call.peer().bits(), call.share_of_connection()};
}

Workers::Workers(io::EventLoop& loop) : loop_(loop), review_(loop, [this] { review(); }) {
  running_.reserve(most_threads);
}

void Workers::submit(Work& work, Lane lane, const Claim& claim) {
  work.lane_ = lane;
  work.claim_ = claim;
  std::unique_lock lock(mutex_);
  // Behind work that is known to be stuck, decline at once: waiting would only tie up credits.
  if (room_for(work, loop_.now() - review_interval) != Room::enough) {
    lock.unlock();
    return decline(work);
  }
  waiting_.push_back(work);
  if (room_for(work) == Room::enough) {
    provide_thread();
    lock.unlock();
    wanted_.notify_one();
  }
  if (!review_.running()) review_.expire_after(review_interval);
}

void Workers::decline(Work& work) {
  work.decline();
  loop_.post(work.job());
}

// Only workers open files, and each first closes one that is waiting here. So the queue cannot grow
// without bound while the workers are stuck.
void Workers::release(std::shared_ptr<const void> resource) noexcept {
  if (!loop_.running_in_this_thread()) return;
  std::unique_lock lock(mutex_);
  if (stopping_) return lock.unlock();
  released_.push(std::move(resource));
  provide_thread();
  lock.unlock();
  wanted_.notify_one();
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

// A thread that takes work wakes another if there is more, so one idle thread is enough.
void Workers::provide_thread() {
  if (stopping_ || idle_threads_ > 0 || threads_.size() == most_threads) return;
  ended_.clear();
  const auto added = threads_.emplace(threads_.end());
  try {
    *added = std::jthread([this, added] { serve(added); });
    ++idle_threads_;
  } catch (const std::system_error&) {
    threads_.erase(added);  // an existing thread will take the work, or review() declines it
  }
}

// Calls that wait for a stuck export hold their connection's credits and their client's share of
// the memory, which its calls to other exports need. So those that have not started are declined.
void Workers::review() {
  Queue declined;
  {
    const std::scoped_lock lock(mutex_);
    const bool stands_still = started_at_review_ == started_;
    waiting_.remove_and_dispose_if(
        [&](const Work& work) {
          return stands_still || room_for(work, loop_.now() - review_interval) != Room::enough;
        },
        [&](Work* work) { declined.push_back(*work); });
    started_at_review_ = waiting_.empty() ? std::nullopt : std::optional(started_);
    if (started_at_review_) review_.expire_after(review_interval);
    if (next_to_start() != nullptr) provide_thread();
  }
  wanted_.notify_one();
  declined.clear_and_dispose([this](Work* work) { decline(*work); });
}

// Whether `work` could start, counting only the running work that had started by `started_by`.
Workers::Room Workers::room_for(const Work& work, TimePoint started_by) const noexcept {
  std::size_t threads = 0;
  std::size_t syncing_threads = 0;
  double share = 0;
  for (const Running& other : running_) {
    if (other.start > started_by) continue;
    ++threads;
    if (other.lane == Lane::syncing) ++syncing_threads;
    if (other.claim.client == work.claim_.client) share += other.claim.share;
  }
  if (threads == most_threads ||
      (work.lane_ == Lane::syncing && syncing_threads == most_syncing_threads)) {
    return Room::no_thread;
  }
  return share == 0 || share + work.claim_.share <= most_of_a_connection ? Room::enough
                                                                         : Room::no_share;
}

// Work that waits for its client's share holds up that client's later work, which could otherwise
// starve it. Other clients' work goes ahead.
Workers::Work* Workers::next_to_start() noexcept {
  boost::container::static_vector<decltype(Claim::client), most_threads> held_up;
  bool may_sync = true;
  for (Work& work : waiting_) {
    const bool syncs = work.lane_ == Lane::syncing;
    if ((syncs && !may_sync) || std::ranges::count(held_up, work.claim_.client) != 0) continue;
    const Room room = room_for(work);
    if (room == Room::enough) return &work;
    if (room == Room::no_share) {
      held_up.push_back(work.claim_.client);
    } else if (syncs) {
      may_sync = false;
    } else {
      break;
    }
  }
  return nullptr;
}

void Workers::serve(Threads::iterator self) {
  // The client has already applied its umask, so this thread must not apply the server's too.
  if (::unshare(CLONE_FS) == 0) ::umask(0);
  std::unique_lock lock(mutex_);
  for (;; ++idle_threads_) {
    const bool wanted = wanted_.wait_for(lock, longest_idle, [this] {
      return stopping_ || !released_.empty() || next_to_start() != nullptr;
    });
    --idle_threads_;
    if (stopping_) return;
    if (!wanted) return ended_.splice(ended_.end(), threads_, self);
    std::shared_ptr<const void> resource = released_.empty() ? nullptr : released_.pop();
    Work* const work = next_to_start();
    if (work != nullptr) {
      work->unlink();
      ++started_;
      running_.push_back({work, work->lane_, work->claim_, std::chrono::steady_clock::now()});
    }
    const bool has_more = !released_.empty() || next_to_start() != nullptr;
    if (has_more) provide_thread();
    lock.unlock();
    if (has_more) wanted_.notify_one();
    resource.reset();
    if (work != nullptr) {
      work->execute();
      loop_.post(work->job());
    }
    lock.lock();
    // If the work has been resubmitted by now it has two entries. find() gives the older, ours.
    if (work != nullptr) running_.erase(std::ranges::find(running_, work, &Running::work));
  }
}

}  // namespace keyhole::server
