#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "keyhole/registration/fifo.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/rpc/service.hpp"

namespace keyhole::server {

class Export;
class ExportTable;

/// Threads for the work on one export that may wait for a disk, so that an event loop never does.
/// They come and go as they are needed, and some are kept from work that syncs, so that it cannot
/// hold up the rest.
class Workers : NonMovable {
 public:
  enum class Lane : std::uint8_t { plain, syncing };

  /// What work holds of its client's connection. Once it has started it cannot be given back, so a
  /// client's work starts only while it leaves room for that client's calls to other exports. The
  /// client is known by its address, since its copies of stuck calls hold as much of its next
  /// connection.
  struct Claim {
    std::array<std::uint8_t, 16> client{};
    double share = 0;
  };

  /// Executed on a thread or else declined, and then run as a job on the loop.
  class Work {
   public:
    virtual void execute() noexcept = 0;
    /// On the loop. No thread is to be had, so its client should try again later.
    virtual void decline() noexcept = 0;
    virtual io::Job& job() noexcept = 0;

   protected:
    ~Work() = default;
  };

  explicit Workers(io::EventLoop& loop);
  ~Workers() { stop(); }

  /// On the loop.
  void submit(Work& work, Lane lane, const Claim& claim);
  /// From any thread. Lets go of `resource`, on another thread if this one runs the loop.
  void release(std::shared_ptr<const void> resource) noexcept;
  /// Waits for the work that is being executed, and starts no more.
  void stop() noexcept;

 private:
  struct Item {
    Work* work = nullptr;
    Lane lane{};
    Claim claim;
    TimePoint start;
  };
  struct Queue {
    Fifo<Item> waiting;
    std::uint64_t started = 0;
    std::optional<std::uint64_t> started_at_review;  // if any was waiting then
  };
  using Threads = std::list<std::jthread>;

  void serve(Threads::iterator self);
  bool has_room_for(const Item& item, TimePoint started_by = TimePoint::max()) const noexcept;
  Queue* next_queue() noexcept;
  void decline(Work& work);
  void wake_one(std::unique_lock<std::mutex> lock);
  void review();

  io::EventLoop& loop_;
  Timer review_;
  std::mutex mutex_;
  std::condition_variable wanted_;
  Queue plain_;
  Queue syncing_;
  Fifo<std::shared_ptr<const void>> released_;
  std::vector<Item> running_;
  std::size_t idle_threads_ = 0;
  bool stopping_ = false;
  Threads threads_;
  Threads ended_;  // have yet to be joined
};

/// Nothing, if there is no other export to leave room for.
Workers::Claim claim_of(const rpc::ServerCall& call, const ExportTable& exports) noexcept;

/// One loop's workers. Each export has its own, so that a stuck one holds up no other.
class ExportWorkers : NonMovable {
 public:
  explicit ExportWorkers(io::EventLoop& loop) : loop_(loop) {}

  Workers& of(const Export& exported) { return pools_.try_emplace(&exported, loop_).first->second; }
  void stop() noexcept {
    for (auto& [exported, workers] : pools_) workers.stop();
  }

 private:
  io::EventLoop& loop_;
  std::unordered_map<const Export*, Workers> pools_;
};

}  // namespace keyhole::server
