#pragma once

#include <stdexcept>

#include "keyhole/rpcrdma/io/event_loop.hpp"
#include "keyhole/rpcrdma/io/task.hpp"

namespace keyhole::test {

/// An event loop for the `loop` fabric alone. Its clock jumps to the next timer, so that a run
/// takes no time to wait, and is the same each time.
class VirtualLoop final : public io::EventLoop {
 public:
  ~VirtualLoop() override { discard_jobs(); }

  TimePoint now() const override { return time_; }
  std::unique_ptr<io::Watch> watch(int /*descriptor*/,
                                   std::function<void()> /*on_ready*/) override {
    throw std::logic_error("no descriptors");
  }
  void resolve(const std::string& /*host*/, Resolved /*on_resolved*/) override {
    throw std::logic_error("no names");
  }

  /// Returns false if nothing more can happen, or `done` is not true within an hour or a million
  /// passes.
  bool run_until(const std::function<bool()>& done) {
    const Entry entry(*this);
    const TimePoint end = time_ + std::chrono::hours(1);
    for (int passes = 0; passes < 1'000'000 && time_ < end && !done(); ++passes) {
      time_ += std::chrono::microseconds(1);
      if (run_pass() != Need::nothing || done()) continue;
      const std::optional<TimePoint> deadline = next_deadline();
      if (!deadline) break;
      time_ = std::max(time_, *deadline);
    }
    return done();
  }

  template <class T>
  T run(io::Task<T> task) {
    bool done = false;
    exclusively([&] {
      task.start(
          io::new_operation_id(), [](void* flag) noexcept { *static_cast<bool*>(flag) = true; },
          &done);
    });
    if (!run_until([&] { return done; })) std::terminate();  // it cannot be destroyed in mid-call
    return task.result();
  }

 private:
  void schedule() override {}

  TimePoint time_{std::chrono::hours(1)};
};

}  // namespace keyhole::test
