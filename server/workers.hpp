#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "keyhole/registration/fifo.hpp"
#include "keyhole/registration/recycler.hpp"
#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/server/request.hpp"

namespace keyhole::server {

/// Threads for the procedures that may wait for a disk, so that the event loop never does.
class Workers : NonMovable {
 public:
  using Procedure = void (*)(Request&);

  Workers(io::EventLoop& loop, OpenFiles& open_files);
  /// On the loop. Waits for the procedures that are running, and answers nothing more.
  ~Workers();

  /// On the loop. Runs `procedure` on a thread, and then replies from the loop.
  void run(Request request, Procedure procedure);

 private:
  struct Work final : io::Job {
    explicit Work(Workers& workers) : owner(workers) { workers.all_.push_back(this); }
    void execute() noexcept;
    void run() override;

    Workers& owner;
    std::optional<Request> request;
    Procedure procedure = nullptr;
  };

  void serve();

  io::EventLoop& loop_;
  OpenFiles& open_files_;
  Recycler<Work> work_;
  std::vector<Work*> all_;

  std::mutex mutex_;
  std::condition_variable wanted_;
  Fifo<Work*> queue_;
  std::size_t idle_threads_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;  // started as they are needed
};

}  // namespace keyhole::server
