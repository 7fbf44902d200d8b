#include "keyhole/server/exec/workers.hpp"

#include <sched.h>

#include <boost/container/small_vector.hpp>

#include "keyhole/server/exports/export_set.hpp"
#include "keyhole/server/vfs/on_loop.hpp"

namespace keyhole::server {
namespace {

constexpr std::size_t most_threads = 80;
constexpr std::size_t most_syncing_threads = 64;
// With the quarter that a blocked WriteBatch may hold, this leaves an eighth for other exports.
constexpr double most_of_a_connection = 5.0 / 8;
constexpr Duration longest_idle = std::chrono::seconds(30);
constexpr Duration review_interval = std::chrono::seconds(3);

}  // namespace

Workers::Claim claim_of(const rpc::ServerCall& call, const ExportSet& exports) noexcept {
  if (exports.size() == 1) return {};
  return {call.peer().bits(), call.share_of_connection()};
}

bool ExportWorkers::may_run_on_loop(FsContext context) const {
  return context.volume.tree.file_system().in_memory &&
         loop_thread >= (context.caller.needs_impersonation() ? LoopThread::impersonate
                                                              : LoopThread::clear_umask);
}

bool ExportWorkers::retire_all_but(const ExportSet& exports) {
  bool all_gone = true;
  for (auto next = pools_.begin(); next != pools_.end();) {
    const auto pool = next++;
    if (exports.holds(*pool->first)) continue;
    if (pool->second.is_idle()) {
      declined_by_retired_ += pool->second.declined();
      pools_.erase(pool);
    } else {
      all_gone = false;
    }
  }
  return all_gone;
}

std::uint64_t ExportWorkers::declined() const noexcept {
  std::uint64_t total = declined_by_retired_;
  for (const auto& [volume, workers] : pools_) total += workers.declined();
  return total;
}

Workers::Workers(io::EventLoop& loop, Duration poll)
    : loop_(loop), poll_(poll), review_(loop, [this] { review(); }) {
  running_.reserve(most_threads);
}

Workers::~Workers() {
  stop();
  loop_.withdraw(*this);
}

void Workers::submit(Work& work, Lane lane, const Claim& claim) {
  work.lane_ = lane;
  work.claim_ = claim;
  if (submitted_.empty()) loop_.post(*this);
  submitted_.push_back(work);
}

void Workers::run() {
  Queue declined;
  std::unique_lock lock(mutex_);
  // Behind work that is known to be stuck, decline at once: waiting would only tie up credits.
  submitted_.clear_and_dispose(
      [&](Work* work) { (is_behind_stuck_work(*work) ? declined : waiting_).push_back(*work); });
  wake_one(lock);
  declined.clear_and_dispose([this](Work* work) { decline(*work); });
  if (!review_.running()) review_.expire_after(review_interval);
}

bool Workers::try_claim(const void* work, const Claim& claim) {
  const std::scoped_lock lock(mutex_);
  // Work that waits for the client's share goes first.
  if (room_for(std::nullopt, claim) != Room::enough ||
      std::ranges::any_of(waiting_,
                          [&](const Work& one) { return one.claim_.client == claim.client; })) {
    return false;
  }
  running_.push_back({work, std::nullopt, claim, loop_.now()});
  return true;
}

void Workers::end_claim(const void* work) noexcept {
  std::unique_lock lock(mutex_);
  running_.erase(std::ranges::find(running_, work, &Running::work));
  wake_one(lock);
}

// Wakes a thread if there is work for one, and unlocks.
void Workers::wake_one(std::unique_lock<std::mutex>& lock) {
  const bool needs_sleeper = has_work() && !polling_.exchange(false);
  if (needs_sleeper) provide_thread();
  lock.unlock();
  if (needs_sleeper) wanted_.notify_one();
}

void Workers::decline(Work& work) {
  ++declined_;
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
  wake_one(lock);
}

bool Workers::is_idle() noexcept {
  const std::scoped_lock lock(mutex_);
  return submitted_.empty() && waiting_.empty() && released_.empty() &&
         idle_threads_ == threads_.size();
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
  std::unique_lock lock(mutex_);
  const bool stands_still = started_at_review_ == started_;
  waiting_.remove_and_dispose_if(
      [&](const Work& work) { return stands_still || is_behind_stuck_work(work); },
      [&](Work* work) { declined.push_back(*work); });
  started_at_review_ = waiting_.empty() ? std::nullopt : std::optional(started_);
  if (started_at_review_) review_.expire_after(review_interval);
  wake_one(lock);
  declined.clear_and_dispose([this](Work* work) { decline(*work); });
}

bool Workers::is_behind_stuck_work(const Work& work) const noexcept {
  return room_for(work.lane_, work.claim_, loop_.now() - review_interval) != Room::enough;
}

// Whether such work could start, counting only the running work that had started by `started_by`.
Workers::Room Workers::room_for(std::optional<Lane> lane, const Claim& claim,
                                TimePoint started_by) const noexcept {
  std::size_t threads = 0;
  std::size_t syncing_threads = 0;
  double share = 0;
  for (const Running& other : running_) {
    if (other.start > started_by) continue;
    if (other.lane) ++threads;
    if (other.lane == Lane::syncing) ++syncing_threads;
    if (other.claim.client == claim.client) share += other.claim.share;
  }
  if ((lane && threads == most_threads) ||
      (lane == Lane::syncing && syncing_threads == most_syncing_threads)) {
    return Room::no_thread;
  }
  return share == 0 || share + claim.share <= most_of_a_connection ? Room::enough : Room::no_share;
}

// Work that waits for its client's share holds up that client's later work, which could otherwise
// starve it. Other clients' work goes ahead.
Workers::Work* Workers::next_to_start() noexcept {
  boost::container::small_vector<decltype(Claim::client), most_threads> held_up;
  bool may_sync = true;
  for (Work& work : waiting_) {
    const bool syncs = work.lane_ == Lane::syncing;
    if ((syncs && !may_sync) || std::ranges::count(held_up, work.claim_.client) != 0) continue;
    const Room room = room_for(work.lane_, work.claim_);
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

// Waking a thread that sleeps takes longer than most calls do, and a client that waits for each
// reply sends its next call at once. Returns false if the thread has been idle for too long.
bool Workers::await_work(std::unique_lock<std::mutex>& lock) {
  using std::chrono::steady_clock;
  const auto is_wanted = [this] { return stopping_ || has_work(); };
  if (poll_ > Duration() && running_.empty() && !is_wanted() && !std::exchange(has_poller_, true)) {
    polling_ = true;
    lock.unlock();
    for (const TimePoint end = steady_clock::now() + poll_; polling_ && steady_clock::now() < end;)
      ::sched_yield();
    lock.lock();
    polling_ = has_poller_ = false;
  }
  return wanted_.wait_for(lock, longest_idle, is_wanted);
}

void Workers::serve(Threads::iterator self) {
  clear_umask_of_this_thread();
  std::unique_lock lock(mutex_);
  for (;; ++idle_threads_) {
    const bool wanted = await_work(lock);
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
    wake_one(lock);
    resource.reset();
    if (work != nullptr) {
      work->execute();
      loop_.post(work->job());
    }
    lock.lock();
    // If the work has been resubmitted by now it has two entries. find() gives the older, ours.
    if (work != nullptr)
      running_.erase(std::ranges::find(running_, static_cast<const void*>(work), &Running::work));
  }
}

}  // namespace keyhole::server
