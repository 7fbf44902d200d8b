#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <typeindex>
#include <vector>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

namespace keyhole::io {
class Poller;
}

#pragma GCC visibility push(default)

namespace keyhole::io {

class EventLoop;

/// Work that runs once on a loop. Posting it allocates nothing.
class Job : NonMovable {
 public:
  virtual void run() = 0;
  /// Called instead of run() if the loop is destroyed first.
  virtual void discard() noexcept {}

 protected:
  ~Job() = default;

 private:
  friend class EventLoop;
  Job* next_ = nullptr;
};

/// Waits for a descriptor, which must outlive the Watch. Each wait ends in one callback.
class Watch : NonMovable {
 public:
  virtual ~Watch() = default;
  virtual void await_readable() = 0;
  virtual void await_writable() = 0;
};

/// The pollers, timers and jobs of one thread. Code "runs on the loop" when the loop called it, or
/// through exclusively(); everything that belongs to a loop may be touched only by such code.
class EventLoop : public Clock {
 public:
  using Resolved = std::function<void(std::error_code, std::vector<Address>)>;

  /// From any thread. Jobs run between the polling and the flushing of a pass.
  void post(Job& job);
  void post(std::function<void()> work);
  /// On the loop. Takes back a job that may have been posted, and has not run.
  void withdraw(Job& job) noexcept;

  /// From any thread, whether or not the loop is running: calls `work` between two passes. Code on
  /// another loop may call it too. If this loop is itself blocked in exclusively() on that other
  /// loop, `work` runs during that wait, which avoids a deadlock.
  void exclusively(const std::function<void()>& work);
  bool running_in_this_thread() const noexcept;

  /// `on_ready` must not destroy the watch.
  virtual std::unique_ptr<Watch> watch(int descriptor, std::function<void()> on_ready) = 0;
  /// Looks a host up without blocking the loop.
  virtual void resolve(const std::string& host, Resolved on_resolved) = 0;

  // The rest is not part of the API.

  /// How many passes have begun. A connection is read at most once in each.
  std::uint64_t passes() const noexcept { return passes_; }

  /// On the loop: whether any job has been posted, and has not started.
  bool has_jobs() const noexcept { return job_count_ > 0 || has_posted_jobs(); }

  IdlePins& idle_pins() noexcept { return idle_pins_; }

  /// This loop's one instance of T.
  template <class T>
  T& local() {
    std::shared_ptr<void>& instance = locals_[typeid(T)];
    if (!instance) instance = std::make_shared<T>();
    return *static_cast<T*>(instance.get());
  }

 protected:
  /// Makes the current thread the one that runs the loop.
  class Entry : keyhole::NonMovable {
   public:
    explicit Entry(EventLoop& loop);
    ~Entry();

   private:
    friend class EventLoop;

    [[gnu::visibility("hidden")]] static const Entry*& innermost() noexcept;
    [[gnu::visibility("hidden")]] bool is_inside(const EventLoop* loop) const noexcept;
    [[gnu::visibility("hidden")]] void lock();
    [[gnu::visibility("hidden")]] void lock_or_borrow();

    EventLoop& loop_;
    std::unique_lock<std::mutex> lock_;
    const Entry* outer_;
  };

  /// From any thread: arranges for the loop to run passes.
  virtual void schedule() = 0;

  /// What the next pass would be for.
  enum class Need : std::uint8_t { nothing, polling, work };
  Need run_pass();
  /// A pass that reads no connection: it runs the jobs, and sends what they produce.
  [[gnu::visibility("hidden")]] Need finish_pass(TimePoint time);
  /// Until `end`, pollers sleep as soon as they have no work.
  void suspend_polling(TimePoint end) noexcept { polling_resumes_ = end; }
  bool has_posted_jobs() const noexcept { return inbox_.load() != nullptr; }
  bool has_visitors() const noexcept { return visitors_.load(std::memory_order_relaxed) != 0; }
  void discard_jobs() noexcept;

  void on_deadlines_changed() override { schedule(); }

 private:
  friend class Poller;

  [[gnu::visibility("hidden")]] void enqueue(Job& job) noexcept;
  [[gnu::visibility("hidden")]] void collect_inbox() noexcept;
  [[gnu::visibility("hidden")]] Job& dequeue() noexcept;
  [[gnu::visibility("hidden")]] bool flush_pollers(TimePoint time);

  std::vector<Poller*> awake_;  // null where one was destroyed or fell asleep in this pass
  TimePoint polling_resumes_;
  std::uint64_t passes_ = 0;
  Job* first_job_ = nullptr;
  Job** last_link_ = &first_job_;
  std::size_t job_count_ = 0;
  std::atomic<Job*> inbox_ = nullptr;  // from other threads, newest first
  std::mutex mutex_;                   // taken once for many passes
  std::atomic<int> visitors_ = 0;      // threads waiting in exclusively()
  const EventLoop* awaits_ = nullptr;  // the loop that this one's thread waits to enter
  IdlePins idle_pins_;
  std::map<std::type_index, std::shared_ptr<void>> locals_;
};

}  // namespace keyhole::io

#pragma GCC visibility pop
