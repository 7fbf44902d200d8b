#include "keyhole/rpcrdma/io/asio_loop.hpp"

#include <sched.h>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/block_cache.hpp"
#include "keyhole/rpcrdma/io/loop/outside_loop.hpp"

namespace keyhole::io {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using std::chrono::steady_clock;

// How long passes run back to back before the io_context's other handlers get a turn. A turn costs
// an epoll_wait, which is why it does not come after every pass.
constexpr Duration slice = std::chrono::microseconds(100);

// Two long sched_yield() calls close together mean that a busy thread shares this core. Polling
// then loses a whole time slice at each yield, while a sleeper is woken at once, so polling pauses.
constexpr Duration long_yield = std::chrono::microseconds(500);
constexpr std::uint64_t close_yields = 16;
constexpr Duration pause_in_polling = std::chrono::milliseconds(100);

// Asio's own cache holds two operations per thread, which a few connections exhaust.
template <class Handler>
auto recycled(Handler handler) {
  return asio::bind_allocator(BlockAllocator<void>(), std::move(handler));
}

class AsioLoop final : public asio::execution_context::service, public EventLoop {
 public:
  static inline asio::execution_context::id id;

  explicit AsioLoop(asio::io_context& context)
      : service(context), context_(context), alarm_(std::in_place, context.get_executor()) {
    pin_requests_.emplace(idle_pins(), [this] { post([this] { idle_pins().release_all(); }); });
  }

  TimePoint now() const override { return pass_time_ ? *pass_time_ : steady_clock::now(); }

  std::unique_ptr<Watch> watch(int descriptor, std::function<void()> on_ready) override {
    return std::make_unique<DescriptorWatch>(*this, descriptor, std::move(on_ready));
  }

  void resolve(const std::string& host, Resolved on_resolved) override {
    using Resolver = asio::ip::basic_resolver<asio::ip::tcp, Executor>;
    auto resolver = std::make_shared<Resolver>(context_.get_executor());
    // No AI_ADDRCONFIG: where loopback is the only interface, it hides even localhost.
    resolver->async_resolve(
        host, "0", Resolver::numeric_service,
        [this, resolver, host, on_resolved = std::move(on_resolved)](
            boost::system::error_code failure, const Resolver::results_type& results) {
          std::vector<Address> addresses;
          for (const auto& result : results) addresses.emplace_back(*result.endpoint().data());
          std::error_code error;
          if (failure) {
            error = make_error(Errc::unknown_host, "cannot resolve '" + host +
                                                       "': " + failure.message() +
                                                       "; check the name, or use an IP address");
          }
          on_event([&] { on_resolved(error, std::move(addresses)); });
        });
  }

  /// While a StopCondition lives, a run of passes stops as soon as `done` returns true.
  class StopCondition : keyhole::NonMovable {
   public:
    StopCondition(AsioLoop& loop, const std::function<bool()>& done)
        : loop_(loop), outer_(std::exchange(loop.goal_, &done)) {}
    ~StopCondition() { loop_.goal_ = outer_; }

   private:
    AsioLoop& loop_;
    const std::function<bool()>* outer_;
  };

  enum class When : std::uint8_t { within_slice, new_slice };

  /// Runs passes now, without waiting for the posted slice and so without a trip through the
  /// reactor. Returns false if the loop serves Asio handlers, which expect to be called by their
  /// io_context.
  bool run_ahead(When when) {
    if (serves_asio) return false;
    const Entry entry(*this);
    if (scheduled_.load()) run_passes(steady_clock::now(), when);
    return true;
  }

  // Asio queues what a handler posts on that thread until the handler returns, so work that may
  // block gets a handler of its own. If the running handler can have posted nothing, the work runs
  // at its end instead, which saves a trip through the reactor; whoever next runs the loop posts
  // the slice.
  void post_outside(OutsideWork work) {
    slice_end_ = {};
    if (in_posted_slice_ && !completes_handlers && !after_slice_) {
      after_slice_ = std::move(work);
    } else {
      asio::post(context_, recycled(std::move(work)));
    }
  }

  void resume_from_outside() {
    const Entry entry(*this);
    const PassTime pass_time(this);
    finish_pass(pass_time_.emplace(steady_clock::now()));
    schedule();
  }

  bool run_one_handler() {
    post_owed_slice();
    return context_.run_one() != 0;
  }

  std::atomic<bool> serves_asio = false;
  std::atomic<bool> completes_handlers = false;  // its passes may post to the context

 private:
  struct ForgetPassTime {
    void operator()(AsioLoop* loop) const noexcept { loop->pass_time_.reset(); }
  };
  using PassTime = std::unique_ptr<AsioLoop, ForgetPassTime>;

  class DescriptorWatch final : public Watch {
   public:
    DescriptorWatch(AsioLoop& loop, int descriptor, std::function<void()> on_ready)
        : loop_(loop),
          descriptor_(loop.context_.get_executor(), descriptor),
          state_(std::make_shared<State>(std::move(on_ready))) {}

    ~DescriptorWatch() override {
      state_->on_ready = nullptr;
      descriptor_.release();
    }

    void await_readable() override { await(asio::posix::descriptor_base::wait_read, &State::read); }
    void await_writable() override {
      await(asio::posix::descriptor_base::wait_write, &State::write);
    }

   private:
    struct State {
      explicit State(std::function<void()> callback) : on_ready(std::move(callback)) {}
      std::function<void()> on_ready;
      bool read = false;
      bool write = false;
    };

    void await(asio::posix::descriptor_base::wait_type event, bool State::* waiting) {
      if (std::exchange((*state_).*waiting, true)) return;
      descriptor_.async_wait(
          event, recycled([&loop = loop_, state = state_, waiting](boost::system::error_code) {
            loop.on_event([&] {
              (*state).*waiting = false;
              if (state->on_ready) state->on_ready();
            });
          }));
    }

    AsioLoop& loop_;
    asio::posix::basic_stream_descriptor<Executor> descriptor_;
    std::shared_ptr<State> state_;  // outlives the watch until its waits have ended
  };

  void shutdown() override {
    pin_requests_.reset();
    scheduled_ = true;
    discard_jobs();
    alarm_.reset();
  }

  void schedule() override {
    if (!scheduled_.load() && !scheduled_.exchange(true)) post_slice();
  }

  void post_slice() {
    asio::post(context_, recycled([this] { run_posted_slice(); }));
  }

  void run_posted_slice() {
    std::optional<OutsideWork> work;
    {
      const Entry entry(*this);
      in_posted_slice_ = true;
      run_slice();
      work.swap(after_slice_);
      if (!work) return;
      owes_slice_ = true;
    }
    try {
      (*work)();
    } catch (...) {
      post_owed_slice();
      throw;
    }
    post_owed_slice();
  }

  void post_owed_slice() {
    if (owes_slice_.exchange(false)) post_slice();
  }

  // Runs passes straight after the event, which saves a second trip through the reactor.
  template <class Handle>
  void on_event(const Handle& handle) {
    const Entry entry(*this);
    if (scheduled_.exchange(true)) {
      handle();
    } else {
      run_slice(handle);
    }
  }

  template <class Prelude = void (*)()>
  void run_slice(const Prelude& prelude = [] {}) {
    bool busy = true;
    try {
      prelude();
      busy = run_passes(steady_clock::now(), When::new_slice);
    } catch (...) {
      // A handler's exception leaves io_context::run(), which may then be called again.
      in_posted_slice_ = false;
      post_slice();
      throw;
    }
    if (std::exchange(in_posted_slice_, false) && after_slice_) return;
    if (busy) {
      post_slice();
      return;
    }
    set_alarm();
    scheduled_ = false;
    if (has_posted_jobs()) schedule();
  }

  // Returns whether more passes are needed.
  bool run_passes(TimePoint time, When when) {
    if (when == When::new_slice) slice_end_ = time + slice;
    const PassTime pass_time(this);
    while (time < slice_end_) {
      pass_time_ = time;
      const Need need = run_pass();
      if (need == Need::nothing) return false;
      if (time >= slice_end_ || has_visitors() || (goal_ != nullptr && (*goal_)())) break;
      time = need == Need::polling ? yield_cpu(time) : steady_clock::now();
    }
    return true;
  }

  // Yields the CPU, since the peer may be running on this core. Returns the time afterwards.
  TimePoint yield_cpu(TimePoint before) {
    ::sched_yield();
    const TimePoint time = steady_clock::now();
    ++short_yields_;
    if (time - before > long_yield && std::exchange(short_yields_, 0) < close_yields)
      suspend_polling(time + pause_in_polling);
    return time;
  }

  // An alarm that is too early is left alone: one needless wake-up costs less than resetting it.
  void set_alarm() {
    const std::optional<TimePoint> deadline = next_deadline();
    if (deadline ? alarm_time_ && *alarm_time_ <= *deadline : !alarm_time_) return;
    alarm_time_ = deadline;
    if (!deadline) {
      alarm_->cancel();
      return;
    }
    alarm_->expires_at(*deadline);
    alarm_->async_wait(recycled([this](boost::system::error_code cancelled) {
      if (!cancelled) on_event([this] { alarm_time_.reset(); });
    }));
  }

  asio::io_context& context_;
  std::optional<asio::steady_timer::rebind_executor<Executor>::other> alarm_;
  std::optional<IdlePins::Listener> pin_requests_;
  std::optional<TimePoint> alarm_time_;
  std::optional<TimePoint> pass_time_;
  TimePoint slice_end_;
  std::uint64_t short_yields_ = close_yields;  // since the last long one
  const std::function<bool()>* goal_ = nullptr;
  bool in_posted_slice_ = false;
  std::optional<OutsideWork> after_slice_;
  std::atomic<bool> owes_slice_ = false;
  std::atomic<bool> scheduled_ = false;  // a slice is running, posted or owed
};

}  // namespace

EventLoop& event_loop(asio::io_context& context) {
  auto& loop = static_cast<AsioLoop&>(server_loop(context));
  loop.completes_handlers = true;
  return loop;
}

EventLoop& server_loop(asio::io_context& context) {
  auto& loop = asio::use_service<AsioLoop>(context);
  loop.serves_asio = true;
  return loop;
}

void post_outside(EventLoop& loop, OutsideWork work) {
  static_cast<AsioLoop&>(loop).post_outside(std::move(work));
}

void resume_from_outside(EventLoop& loop) { static_cast<AsioLoop&>(loop).resume_from_outside(); }

bool run_one_handler(EventLoop& loop) { return static_cast<AsioLoop&>(loop).run_one_handler(); }

OwnedLoop::OwnedLoop()
    : context_(std::make_unique<asio::io_context>(1)),
      loop_(asio::use_service<AsioLoop>(*context_)) {}

OwnedLoop::~OwnedLoop() = default;

void OwnedLoop::run() {
  const auto work = asio::make_work_guard(*context_);
  context_->run();
}

void OwnedLoop::stop() { context_->stop(); }

void OwnedLoop::poll() {
  const std::function<bool()> after_one_pass = [] { return true; };
  auto& loop = static_cast<AsioLoop&>(loop_);
  const AsioLoop::StopCondition goal(loop, after_one_pass);
  context_->poll_one();
  if (!loop.run_ahead(AsioLoop::When::new_slice)) context_->poll_one();
  context_->restart();
}

bool OwnedLoop::run_until(const std::function<bool()>& done, Duration limit) {
  if (done()) return true;
  auto& loop = static_cast<AsioLoop&>(loop_);
  const AsioLoop::StopCondition goal(loop, done);
  loop.run_ahead(AsioLoop::When::within_slice);
  if (done()) return true;
  const TimePoint end = deadline_after(steady_clock::now(), limit);
  context_->get_executor().on_work_started();
  const std::unique_ptr<asio::io_context, void (*)(asio::io_context*)> work(
      context_.get(), [](asio::io_context* context) {
        // Running out of work stops a context, but this one is to be run again.
        context->get_executor().on_work_finished();
        context->restart();
      });
  while (!done()) {
    if (end == TimePoint::max() ? context_->run_one() == 0 : context_->run_one_until(end) == 0) {
      return done();
    }
  }
  return true;
}

}  // namespace keyhole::io
