#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include <boost/intrusive/list.hpp>

#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"
#include "keyhole/server/vfs/credentials.hpp"

namespace keyhole::server {

class ExportSet;

/// The thread pool for one export's work that may wait for a disk, so that an event loop never
/// does. Threads start and exit on demand. Some never take work that syncs, so that syncs cannot
/// hold up the rest.
class Workers final : io::Job {
 public:
  enum class Lane : std::uint8_t { plain, syncing };

  /// The fraction of its connection's credits or memory that a piece of work holds. Running work
  /// cannot be cancelled, so a client's work starts only if it leaves room for that client's calls
  /// to other exports. Clients are told apart by address, because retransmissions of stuck calls
  /// hold as much of the next connection.
  struct Claim {
    std::array<std::uint8_t, 16> client{};
    double share = 0;
  };

  /// Executed on a thread or else declined, and then run as a job on the loop.
  class Work : public boost::intrusive::list_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    virtual void execute() noexcept = 0;
    /// On the loop. No thread is available, so the client should be told to try again later.
    virtual void decline() noexcept = 0;
    virtual io::Job& job() noexcept = 0;

   protected:
    ~Work() = default;

   private:
    friend class Workers;
    Lane lane_{};
    Claim claim_;
  };

  /// One thread at a time polls for more work for `poll`, before it sleeps.
  Workers(io::EventLoop& loop, Duration poll);
  ~Workers();

  /// On the loop. A pass's work is handed over together, once the loop has polled its connections.
  void submit(Work& work, Lane lane, const Claim& claim);
  /// On the loop. These count work that needs no thread against its client's share.
  bool try_claim(const void* work, const Claim& claim);
  void end_claim(const void* work) noexcept;
  /// From any thread. Drops `resource`, on a worker if this is the loop, since close() may block.
  void release(std::shared_ptr<const void> resource) noexcept;
  /// On the loop.
  bool is_idle() noexcept;
  std::uint64_t declined() const noexcept { return declined_; }
  /// Waits for the work that is being executed, and starts no more.
  void stop() noexcept;

 private:
  struct Running {
    const void* work = nullptr;
    std::optional<Lane> lane;  // if it has a thread
    Claim claim;
    TimePoint start;
  };
  enum class Room : std::uint8_t { enough, no_thread, no_share };
  using Queue = boost::intrusive::list<Work, boost::intrusive::constant_time_size<false>>;
  using Threads = std::list<std::jthread>;

  void run() override;
  void serve(Threads::iterator self);
  bool await_work(std::unique_lock<std::mutex>& lock);
  bool has_work() noexcept { return !released_.empty() || next_to_start() != nullptr; }
  void wake_one(std::unique_lock<std::mutex>& lock);
  Room room_for(std::optional<Lane> lane, const Claim& claim,
                TimePoint started_by = TimePoint::max()) const noexcept;
  bool is_behind_stuck_work(const Work& work) const noexcept;
  Work* next_to_start() noexcept;
  void decline(Work& work);
  void provide_thread();
  void review();

  io::EventLoop& loop_;
  Duration poll_;
  Timer review_;
  std::uint64_t declined_ = 0;
  Queue submitted_;  // in this pass
  std::mutex mutex_;
  std::condition_variable wanted_;
  Queue waiting_;  // the oldest first
  std::uint64_t started_ = 0;
  std::optional<std::uint64_t> started_at_review_;  // if any work was waiting then
  Fifo<std::shared_ptr<const void>> released_;
  std::vector<Running> running_;
  std::size_t idle_threads_ = 0;
  bool has_poller_ = false;            // one of the idle threads polls
  std::atomic<bool> polling_ = false;  // what it polls: clearing this wakes it
  bool stopping_ = false;
  Threads threads_;
  Threads ended_;  // have yet to be joined
};

/// An empty claim if there is only one export, since there is then no other to leave room for.
Workers::Claim claim_of(const rpc::ServerCall& call, const ExportSet& exports) noexcept;

/// One loop's workers. Each export has its own, so that a stuck one holds up no other.
class ExportWorkers : NonMovable {
 public:
  /// What the server may do to the loop's own thread.
  enum class LoopThread : std::uint8_t { nothing, clear_umask, impersonate };

  ExportWorkers(io::EventLoop& loop, Duration poll) : loop_(loop), poll_(poll) {}

  /// The pool keeps its volume alive, so that the volume outlives the files that the workers open.
  Workers& of(const std::shared_ptr<Volume>& volume) {
    return pools_.try_emplace(volume, loop_, poll_).first->second;
  }
  /// Whether the loop may try an operation itself, within an OnLoop.
  bool may_run_on_loop(FsContext context) const;
  /// Ends the idle pools of volumes that are not in `exports`, and returns whether none is left. No
  /// call or open file of this loop may still use such a volume.
  bool retire_all_but(const ExportSet& exports);
  /// How many calls have been told to try again later, for want of a thread.
  std::uint64_t declined() const noexcept;
  void stop() noexcept {
    for (auto& [volume, workers] : pools_) workers.stop();
  }

  LoopThread loop_thread = LoopThread::nothing;

 private:
  io::EventLoop& loop_;
  Duration poll_;
  std::unordered_map<std::shared_ptr<Volume>, Workers> pools_;
  std::uint64_t declined_by_retired_ = 0;
};

}  // namespace keyhole::server
