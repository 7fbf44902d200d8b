#pragma once

#include <functional>
#include <system_error>

#include "keyhole/registration/clock.hpp"

namespace keyhole::transport {

/// Decides whether a call that found no memory waits or fails, and when it tries again.
class MemoryBackoff : NonMovable {
 public:
  enum class Role : std::uint8_t { requester, responder };

  /// `wake` is called when it is time to try again, if nothing on the connection would say so.
  MemoryBackoff(Clock& clock, Role role, std::function<void()> wake);

  /// A requester's calls may be waiting for a responder in the same process. To avoid a deadlock
  /// over the pin budget, that responder keeps a staging slab, and never waits for them in turn.
  static bool any_requester_is_busy() noexcept;
  ~MemoryBackoff() { set_calls_in_flight(false); }

  /// Whether the connection has calls that will return memory without needing more.
  void set_calls_in_flight(bool any) noexcept {
    if (any != calls_in_flight_) announce(any);
  }

  /// Whether to retry after `error`. A call waits while others in the process may free memory. With
  /// none in flight it gets only a few pauses, in which other loops can drop idle pins.
  bool worth_waiting(std::error_code error);

  void on_memory_returned() noexcept { may_retry_ = true; }
  bool may_retry() const noexcept { return may_retry_; }

  void end() noexcept {
    pauses_ = 0;
    may_retry_ = true;
  }

 private:
  void announce(bool calls_in_flight) noexcept;

  Role role_;
  Timer pause_;
  int pauses_ = 0;
  bool may_retry_ = true;
  bool calls_in_flight_ = false;
  bool announced_ = false;
};

}  // namespace keyhole::transport
