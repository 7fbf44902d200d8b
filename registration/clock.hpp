#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "keyhole/registration/non_movable.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;

/// When `delay` after `start` will be. Duration::max() means never, and does not overflow.
constexpr TimePoint deadline_after(TimePoint start, Duration delay) noexcept {
  return start.time_since_epoch() > Duration::max() - std::max(delay, Duration::zero())
             ? TimePoint::max()
             : start + delay;
}

class Timer;

/// The time as one event loop sees it, and that loop's timers.
class Clock : NonMovable {
 public:
  virtual ~Clock() = default;

  /// May lag by as much as one pass of the loop.
  virtual TimePoint now() const = 0;

 protected:
  std::optional<TimePoint> next_deadline() const;

  /// Runs the timers that are due at `time`.
  void ring_timers(TimePoint time);

  /// A timer was started or cancelled.
  virtual void on_deadlines_changed() = 0;

 private:
  friend class Timer;
  using Schedule = std::multimap<TimePoint, Timer*>;

  Schedule schedule_;
};

/// A one-shot timer. Starting it allocates nothing after the first time.
class Timer : NonMovable {
 public:
  Timer(Clock& clock, std::function<void()> on_expiry)
      : clock_(clock), on_expiry_(std::move(on_expiry)) {}
  ~Timer() { cancel(); }

  /// Replaces any earlier deadline.
  void expire_at(TimePoint deadline);
  void expire_after(Duration delay) { expire_at(deadline_after(clock_.now(), delay)); }
  void cancel();

  bool running() const noexcept { return position_.has_value(); }

 private:
  friend class Clock;

  Clock& clock_;
  std::function<void()> on_expiry_;
  std::optional<Clock::Schedule::iterator> position_;
  Clock::Schedule::node_type spare_node_;
};

}  // namespace keyhole

#pragma GCC visibility pop
