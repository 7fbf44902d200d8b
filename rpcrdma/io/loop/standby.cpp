#include "keyhole/rpcrdma/io/loop/standby.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <condition_variable>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/util/fifo.hpp"
#include "keyhole/rpcrdma/io/loop/outside_loop.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::io {
namespace {

// A call counts as blocked once the standby thread has seen it at two checks in a row.
constexpr Duration look_interval = std::chrono::milliseconds(4);

}  // namespace

// Asio queues what a handler posts on that thread until the handler returns. So the loop's thread
// posts nothing until its last call is over, and wakes the standby thread through an eventfd.
struct Standby::State : keyhole::NonMovable {
  explicit State(EventLoop& owner)
      : loop(owner), returned(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!returned) throw_errno("cannot make an eventfd");
  }

  // On the loop's own thread.
  void execute_all() {
    std::unique_lock lock(mutex);
    while (!stopping && !waiting.empty()) {
      Call& call = *(executing = waiting.pop());
      ++started;
      if (std::exchange(sleeping, false)) changed.notify_all();
      lock.unlock();
      call.execute();
      lock.lock();
      executing = nullptr;
      executed.push(&call);
    }
    if (standing_in || stopping) changed.notify_all();
    if (standing_in) ::eventfd_write(returned.get(), 1);
    changed.wait(lock, [this] { return !standing_in; });
    if (stopping) return;
    while (!executed.empty()) loop.post(*executed.pop());
    lock.unlock();
    resume_from_outside(loop);
  }

  // The functions from here on run on the standby thread.
  void watch() {
    std::unique_lock lock(mutex);
    for (std::uint64_t seen = 0; !stopping;) {
      const bool moved_on = std::exchange(seen, started) != started;
      if (!moved_on && executing != nullptr) {
        standing_in = true;
        lock.unlock();
        stand_in();
        lock.lock();
        standing_in = false;
        changed.notify_all();
      } else if (!moved_on) {
        sleeping = true;
        changed.wait(lock, [this] { return !sleeping || stopping; });
      } else {
        changed.wait_for(lock, look_interval, [this] { return stopping; });
      }
    }
  }

  void stand_in() {
    bool has_returned = false;
    std::unique_ptr<Watch> wake_up;
    loop.exclusively([&] {
      take_over_calls();
      wake_up = loop.watch(returned.get(), [&has_returned] { has_returned = true; });
      wake_up->await_readable();
    });
    while (!has_returned && run_one_handler(loop)) {
    }
    loop.exclusively([&] { wake_up.reset(); });
    pollfd signal{.fd = returned.get(), .events = POLLIN};  // in case the context was stopped
    for (eventfd_t count = 0; ::eventfd_read(returned.get(), &count) != 0;) ::poll(&signal, 1, -1);
  }

  void take_over_calls() {
    const std::scoped_lock lock(mutex);
    if (stopping) return;
    while (!executed.empty()) loop.post(*executed.pop());
    if (executing != nullptr) executing->on_blocked();
    while (!waiting.empty()) waiting.pop()->on_returned();
  }

  EventLoop& loop;
  FileDescriptor returned;
  std::mutex mutex;
  std::condition_variable changed;
  Fifo<Call*> waiting;
  Call* executing = nullptr;
  Fifo<Call*> executed;
  std::uint64_t started = 0;
  bool sleeping = false;
  bool standing_in = false;
  bool stopping = false;
};

Standby::Standby(EventLoop& loop) : state_(std::make_shared<State>(loop)) {}

bool Standby::try_submit(Call& call) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->standing_in || state_->stopping) return false;
  try {
    if (!thread_.joinable()) thread_ = std::thread([state = state_] { state->watch(); });
  } catch (const std::system_error&) {
    return false;
  }
  if (state_->waiting.empty()) {
    post_outside(state_->loop,
                 {[](void* state) { static_cast<State*>(state)->execute_all(); }, state_});
  }
  state_->waiting.push(&call);
  return true;
}

void Standby::stop() noexcept {
  std::unique_lock lock(state_->mutex);
  state_->stopping = true;
  state_->changed.notify_all();
  state_->changed.wait(lock, [this] { return state_->executing == nullptr; });
  const bool standing_in = state_->standing_in;
  lock.unlock();
  // A standby thread that is running the loop cannot be joined: it may be this very thread, or be
  // waiting for the loop that this thread holds.
  if (thread_.joinable()) standing_in ? thread_.detach() : thread_.join();
}

}  // namespace keyhole::io
