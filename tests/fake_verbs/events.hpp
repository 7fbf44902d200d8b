#pragma once

#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "state.hpp"

namespace fake_verbs {

/// An eventfd that is readable exactly while it is raised.
class Signal {
 public:
  Signal();
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  /// -1 if the process had no descriptor left.
  int descriptor() const { return descriptor_; }
  void raise();
  void lower();
  /// Sleeps until it is raised. Returns false at once if the program made it non-blocking.
  bool await(Lock& lock) const;

 private:
  int descriptor_;
  bool raised_ = false;
};

/// Events that wait behind a descriptor.
template <class Event>
class EventQueue {
 public:
  int descriptor() const { return signal_.descriptor(); }

  void push(Event event) {
    events_.push_back(std::move(event));
    signal_.raise();
  }

  /// Calls `prepare` before each look at the queue. Without an event, errno says why.
  template <class Prepare>
  std::optional<Event> take(Lock& lock, Prepare prepare) {
    for (prepare(); events_.empty(); prepare()) {
      if (hung_up_ || !signal_.await(lock)) {
        errno = hung_up_ ? EIO : EAGAIN;
        return std::nullopt;
      }
    }
    Event event = std::move(events_.front());
    events_.pop_front();
    settle();
    return event;
  }

  std::optional<Event> take(Lock& lock) {
    return take(lock, [] {});
  }

  template <class Predicate>
  std::deque<Event> withdraw(Predicate unwanted) {
    std::deque<Event> withdrawn;
    for (Event& event : std::exchange(events_, {}))
      (unwanted(event) ? withdrawn : events_).push_back(std::move(event));
    settle();
    return withdrawn;
  }

  /// Makes the descriptor readable without an event, until stop_waking().
  void wake() {
    woken_ = true;
    signal_.raise();
  }

  void stop_waking() {
    woken_ = false;
    settle();
  }

  void hang_up() {
    hung_up_ = true;
    signal_.raise();
  }

 private:
  void settle() {
    if (events_.empty() && !woken_ && !hung_up_) signal_.lower();
  }

  Signal signal_;
  std::deque<Event> events_;
  bool woken_ = false;
  bool hung_up_ = false;
};

/// The events about one object that the program has taken, and not yet acknowledged.
class Unacknowledged {
 public:
  void add();
  void acknowledge(unsigned count);
  /// rdma-core waits for them before it destroys the object. If this thread took them, that wait
  /// would never end.
  void await(Lock& lock, const char* function) const;

 private:
  unsigned count_ = 0;
  std::thread::id taker_;
};

}  // namespace fake_verbs
