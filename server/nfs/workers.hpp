#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "keyhole/registration/fifo.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"

namespace keyhole::server {

/// Threads for the work that may wait for a disk, so that an event loop never does. They are
/// started as they are needed, and some are kept from work that syncs, so that it cannot hold up
/// the rest.
class Workers : NonMovable {
 public:
  enum class Lane : std::uint8_t { plain, syncing };

  /// Executed on a thread, and then run as a job on the loop.
  class Work : public io::Job {
   public:
    virtual void execute() noexcept = 0;

   protected:
    ~Work() = default;
  };

  explicit Workers(io::EventLoop& loop);
  ~Workers() { stop(); }

  /// All of these belong on the loop.
  void submit(Work& work, Lane lane);
  /// Lets go of `resource` on a thread.
  void release(std::shared_ptr<const void> resource);
  /// Waits for the work that is being executed, and starts no more.
  void stop() noexcept;

 private:
  void serve();
  bool may_start_sync() const noexcept;
  void wake_one(std::unique_lock<std::mutex> lock);

  io::EventLoop& loop_;
  std::mutex mutex_;
  std::condition_variable wanted_;
  Fifo<Work*> plain_;
  Fifo<Work*> syncing_;
  Fifo<std::shared_ptr<const void>> released_;
  std::size_t idle_threads_ = 0;
  std::size_t syncing_threads_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace keyhole::server
