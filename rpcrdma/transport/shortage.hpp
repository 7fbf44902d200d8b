#pragma once

#include <functional>
#include <system_error>

#include "keyhole/registration/clock.hpp"

namespace keyhole::transport {

/// Decides whether a call that found no memory waits or fails, and when it tries again.
class Shortage : NonMovable {
 public:
  /// `wake` is called when it is time to try again, if nothing on the connection would say so.
  Shortage(Clock& clock, std::function<void()> wake);
  ~Shortage() { set_calls_in_flight(false); }

  /// Whether the connection has calls that will return memory without needing more.
  void set_calls_in_flight(bool any) noexcept {
    if (any != calls_in_flight_) announce(any);
  }

  /// Calls in flight anywhere in the process are worth waiting for. With none, there are only a few
  /// pauses, in which other loops can drop their idle pins.
  bool worth_waiting(std::error_code error);

  void on_memory_returned() noexcept { may_retry_ = true; }
  bool may_retry() const noexcept { return may_retry_; }

  void end() noexcept {
    pauses_ = 0;
    may_retry_ = true;
  }

 private:
  void announce(bool calls_in_flight) noexcept;

  Timer pause_;
  int pauses_ = 0;
  bool may_retry_ = true;
  bool calls_in_flight_ = false;
  bool announced_ = false;
};

}  // namespace keyhole::transport
