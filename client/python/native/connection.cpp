#include "keyhole/client/python/native/connection.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace keyhole::python {

/// The requests of one perform().
struct Batch {
  std::span<Request> rest;
  std::size_t pending = 0;  // queued or in flight
  bool is_abandoned = false;
};

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Twice the default credits, so that a reply always finds another request ready.
constexpr std::size_t window = 128;
// The server can start on this many requests while the next are being made.
constexpr std::size_t burst = 16;
constexpr std::chrono::nanoseconds interruption_period = 50ms;
// Nothing wakes keyhole_wait() for another thread's request, so it waits in slices. They grow while
// the server is silent.
constexpr std::chrono::nanoseconds shortest_slice = 1ms;
constexpr auto patience_at_close = 1s;

// These are polled, so that a child inherits no lock of theirs.
std::atomic<int> connects_in_progress;
std::atomic<int> forks_in_progress;
thread_local int own_forks = 0;  // a signal handler may connect while its thread waits to fork

int connect_between_forks(const char* url, const char* options, keyhole_client** client,
                          int callers_forks) {
  for (++connects_in_progress; callers_forks == 0 && forks_in_progress != 0;
       ++connects_in_progress) {
    --connects_in_progress;
    std::this_thread::sleep_for(shortest_slice);
  }
  const int result = keyhole_connect(url, options, client);
  --connects_in_progress;
  return result;
}

// Runs `work` on a thread of its own, which an interruption leaves behind.
template <class Work>
auto run_aside(Work work, const Interruption& interruption) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  while (result.wait_for(interruption_period) != std::future_status::ready) interruption();
  return result.get();
}

}  // namespace

void check(int result) {
  if (result < 0) throw Failure(-result, keyhole_last_error());
}

unsigned generation() noexcept {
  static unsigned forks = 0;
  [[maybe_unused]] static const int watching = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

void begin_fork(const Interruption& interruption) {
  ++own_forks;
  ++forks_in_progress;
  while (connects_in_progress != 0) {
    std::this_thread::sleep_for(shortest_slice);
    interruption();
  }
}

void end_fork(bool is_child) noexcept {
  if (own_forks == 0) return;  // the module was imported during the fork
  --own_forks;
  --forks_in_progress;
  if (!is_child) return;
  forks_in_progress = own_forks;
  connects_in_progress = 0;
}

/// The sole use of the client, with nothing in flight.
class Connection::Turn {
 public:
  Turn(Connection& owner, const Interruption& interruption) : owner_(owner.shared_from_this()) {
    Request place;
    Lock lock(owner.mutex_);
    owner.queue_.push_back(&place);
    const auto has_come = [&] {
      owner.require_open();
      return owner.queue_.front() == &place && owner.in_flight_ == 0 && !owner.is_busy_;
    };
    // A signal handler may use the client, and must not queue behind its own thread.
    const auto stand_aside = [&] {
      lock.lock();
      std::erase(owner.queue_, &place);
      lock.unlock();
      interruption();
      lock.lock();
      owner.queue_.push_front(&place);
      lock.unlock();
    };
    try {
      owner.await(lock, has_come, stand_aside);
    } catch (...) {
      if (!lock) lock.lock();
      std::erase(owner.queue_, &place);
      owner.changed_.notify_all();
      throw;
    }
    owner.queue_.pop_front();
    owner.is_busy_ = true;
  }
  Turn(Turn&&) noexcept = default;
  ~Turn() {
    if (!owner_) return;
    const Lock lock(owner_->mutex_);
    owner_->free_client();
    owner_->changed_.notify_all();
  }

  keyhole_client* client() const noexcept { return owner_->client_; }

 private:
  std::shared_ptr<Connection> owner_;
};

std::shared_ptr<Connection> Connection::make(std::string url, std::string options,
                                             const Interruption& interruption) {
  return run_aside(
      [url = std::move(url), options = std::move(options), forks = own_forks] {
        keyhole_client* client = nullptr;
        check(connect_between_forks(url.c_str(), options.c_str(), &client, forks));
        return std::shared_ptr<Connection>(new Connection(client), [](Connection* connection) {
          if (!connection->is_inherited()) delete connection;
        });
      },
      interruption);
}

void Connection::perform(std::span<Request> requests, const Interruption& interruption) {
  Batch batch{requests};
  Lock lock(mutex_);
  try {
    while (batch.pending < window && !batch.rest.empty()) enqueue_next(batch);
    const auto is_done = [&] {
      require_open();
      return batch.pending == 0;
    };
    await(lock, is_done, interruption);
  } catch (...) {
    if (!lock) lock.lock();
    batch.is_abandoned = true;
    batch.pending -= std::erase_if(queue_, [&](Request* each) { return each->batch == &batch; });
    if (batch.pending != 0) must_cancel_ = true;
    changed_.notify_all();
    await(lock, [&] { return batch.pending == 0; }, [] {});
    throw;
  }
}

void Connection::call(std::function<void(keyhole_client*)> work, const Interruption& interruption) {
  run_aside(
      [turn = Turn(*this, interruption), work = std::move(work)]() mutable {
        const Turn ending = std::move(turn);  // before the caller has the result
        work(ending.client());
      },
      interruption);
}

void Connection::register_memory(std::span<std::byte> memory, const Interruption& interruption) {
  const Turn turn(*this, interruption);
  keyhole_memory* handle = nullptr;
  check(keyhole_register(client_, memory.data(), memory.size(), &handle));
  registered_.emplace(memory.data(), handle);
}

void Connection::unregister_memory(const std::byte* start, const Interruption& interruption) {
  const Turn turn(*this, interruption);
  if (const auto entry = registered_.extract(start)) keyhole_unregister(entry.mapped());
}

void Connection::discard(keyhole_file* file) noexcept {
  if (file == nullptr || is_inherited()) return;
  const Lock lock(mutex_);
  is_busy_ ? discarded_.push_back(file) : keyhole_close(file);
}

bool Connection::close() {
  if (is_inherited()) return true;
  Lock lock(mutex_);
  const auto patience = std::exchange(is_closed_, true) ? 0s : patience_at_close;
  must_cancel_ = true;
  changed_.notify_all();
  await(lock, [&] { return in_flight_ == 0; }, [] {});
  if (!changed_.wait_for(lock, patience, [&] { return !is_busy_; })) return false;
  disconnect();
  return true;
}

bool Connection::can_submit() const noexcept {
  return !is_closed_ && !queue_.empty() && queue_.front()->batch != nullptr;
}

void Connection::require_open() const {
  if (is_closed_) throw Failure(EBADF, "the client is closed");
}

// If the interruption throws, the mutex is left unlocked.
void Connection::await(Lock& lock, const std::function<bool()>& is_done,
                       const Interruption& interruption) {
  for (auto due = Clock::now() + interruption_period; !is_done();) {
    if (Clock::now() >= due) {
      changed_.notify_all();  // another thread can reap meanwhile
      lock.unlock();
      interruption();
      lock.lock();
      due = Clock::now() + interruption_period;
    } else if (!is_busy_ && (in_flight_ != 0 || can_submit())) {
      step(lock);
    } else {
      changed_.wait_until(lock, due);
    }
  }
}

// It takes one completion at a time, since the C API keeps the message of only the latest.
void Connection::step(Lock& lock) {
  if (std::exchange(must_cancel_, false)) keyhole_cancel(client_);
  for (std::size_t submitted = 0; can_submit(); ++submitted) {
    if (submitted != 0 && submitted % burst == 0) keyhole_wait(client_, nullptr, 0, 0, 0);
    Request& request = *queue_.front();
    queue_.pop_front();
    const int refusal = keyhole_submit(client_, &request.asked, 1);
    if (refusal == 0) ++in_flight_;
    if (refusal != 0) complete(request, refusal);
  }
  if (in_flight_ == 0) return;

  const auto slice = std::clamp(silence_, shortest_slice, interruption_period);
  keyhole_completion completion{};
  is_busy_ = true;
  lock.unlock();
  const bool has_one = keyhole_wait(client_, &completion, 1, 1, slice.count()) == 1;
  lock.lock();
  silence_ = has_one ? 0ns : silence_ + slice;
  if (has_one) {
    if (--in_flight_ == 0) changed_.notify_all();
    complete(*static_cast<Request*>(completion.context), completion.result);
  }
  free_client();
}

void Connection::enqueue_next(Batch& batch) {
  Request& request = batch.rest.front();
  request.asked.context = &request;
  request.batch = &batch;
  queue_.push_back(&request);
  batch.rest = batch.rest.subspan(1);
  ++batch.pending;
}

void Connection::complete(Request& request, std::int64_t result) {
  Batch& batch = *request.batch;
  // It was cancelled for another batch's sake.
  if (result == -ECANCELED && !batch.is_abandoned) return queue_.push_back(&request);
  request.result = result;
  if (result < 0) request.message = keyhole_last_error();
  if (!batch.is_abandoned && !batch.rest.empty()) enqueue_next(batch);
  if (--batch.pending == 0) changed_.notify_all();
}

void Connection::free_client() noexcept {
  std::ranges::for_each(discarded_, keyhole_close);
  discarded_.clear();
  is_busy_ = false;
}

void Connection::disconnect() noexcept {
  for (const auto& [start, handle] : std::exchange(registered_, {})) keyhole_unregister(handle);
  keyhole_disconnect(std::exchange(client_, nullptr));
}

}  // namespace keyhole::python
