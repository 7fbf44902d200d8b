#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/memory.hpp"

namespace keyhole::client {

/// The work of one kind that a path has, and the rate at which it has lately got through it.
class PathLoad {
 public:
  using Seconds = std::chrono::duration<double>;

  /// In bytes, to which the call itself adds a few.
  static constexpr std::size_t work_of(std::size_t payload) noexcept {
    return payload + (16 * KiB);
  }

  /// Calls with no data, a little or much are measured apart. Otherwise a path that was given
  /// creations, which wait for a disk, would seem slow for large reads.
  static constexpr std::size_t kinds = 3;
  static constexpr std::size_t kind_of(std::size_t payload) noexcept {
    return payload == 0 ? 0 : payload < 64 * KiB ? 1 : 2;
  }

  std::size_t queued() const noexcept { return queued_; }

  void begin(std::size_t work, TimePoint now) noexcept {
    if (queued_ == 0) progress_ = now;
    queued_ += work;
  }

  void withdraw(std::size_t work) noexcept { queued_ -= work; }

  void complete(std::size_t work, TimePoint now) noexcept {
    constexpr Seconds memory{0.1};
    if (busy_ > memory) {
      busy_ /= 2;
      done_ /= 2;
    }
    queued_ -= work;
    busy_ += now - std::exchange(progress_, now);
    done_ += static_cast<double>(work);
  }

  /// How long until a new call would be answered. Nothing if the path should be given the call to
  /// find that out: it has no record, or has been passed over for so long that even a slow answer
  /// costs little.
  std::optional<Seconds> forecast(std::size_t work, TimePoint now) const noexcept {
    constexpr double idle_times_before_trial = 20;
    if (done_ == 0) return std::nullopt;
    const Seconds own = busy_ * (static_cast<double>(work) / done_);
    const Seconds silence = now - progress_;
    if (queued_ != 0)
      return std::max(busy_ * (static_cast<double>(queued_) / done_), silence) + own;
    return silence > idle_times_before_trial * own ? std::nullopt : std::optional(own);
  }

 private:
  std::size_t queued_ = 0;
  TimePoint progress_;
  Seconds busy_{};
  double done_ = 0;
};

}  // namespace keyhole::client
