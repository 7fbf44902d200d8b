#include "keyhole/registration/clock.hpp"

namespace keyhole {

std::optional<TimePoint> Clock::next_deadline() const {
  if (schedule_.empty()) return std::nullopt;
  return schedule_.begin()->first;
}

void Clock::ring_timers(TimePoint time) {
  const auto due = [&] { return !schedule_.empty() && schedule_.begin()->first <= time; };
  if (!due()) return;
  // The due timers are counted first, or one that restarts itself with no delay would run for ever.
  for (auto left = std::distance(schedule_.begin(), schedule_.upper_bound(time)); left > 0 && due();
       --left) {
    Timer& timer = *schedule_.begin()->second;
    timer.cancel();
    timer.on_expiry_();
  }
}

void Timer::expire_at(TimePoint deadline) {
  cancel();
  if (spare_node_.empty()) {
    position_ = clock_.schedule_.emplace(deadline, this);
  } else {
    spare_node_.key() = deadline;
    position_ = clock_.schedule_.insert(std::move(spare_node_));
  }
  clock_.on_deadlines_changed();
}

void Timer::cancel() {
  if (!position_) return;
  spare_node_ = clock_.schedule_.extract(*position_);
  position_.reset();
  clock_.on_deadlines_changed();
}

}  // namespace keyhole
