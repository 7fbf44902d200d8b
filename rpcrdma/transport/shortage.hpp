#pragma once

#include <functional>
#include <system_error>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/error.hpp"

namespace keyhole::transport {

/// Decides whether a call that found no memory waits or fails, and when it tries again.
class Shortage {
 public:
  /// `wake` is called when it is time to try again, if nothing on the connection would say so.
  Shortage(Clock& clock, std::function<void()> wake)
      : pause_(clock, [this, wake = std::move(wake)] {
          may_retry_ = true;
          wake();
        }) {}

  /// Calls in flight on this connection will return memory, so they are always worth waiting for.
  /// Other connections give no sign when they do, so they get a few pauses and no more.
  bool worth_waiting(std::error_code error, bool calls_in_flight) {
    may_retry_ = false;
    if (error == Errc::pin_limit || error == Errc::busy) {
      if (calls_in_flight) return true;
      if (++pauses_ <= max_pauses) {
        pause_.expire_after(std::chrono::milliseconds(pauses_));
        return true;
      }
    }
    end();
    return false;
  }

  void on_memory_returned() noexcept { may_retry_ = true; }
  bool may_retry() const noexcept { return may_retry_; }

  void end() noexcept {
    pauses_ = 0;
    may_retry_ = true;
  }

 private:
  static constexpr int max_pauses = 30;  // of growing length, about half a second in all

  Timer pause_;
  int pauses_ = 0;
  bool may_retry_ = true;
};

}  // namespace keyhole::transport
