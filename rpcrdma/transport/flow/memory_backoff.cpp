#include "keyhole/rpcrdma/transport/flow/memory_backoff.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"

namespace keyhole::transport {
namespace {

constexpr int max_pauses = 30;  // of growing length, about half a second in all

std::atomic<int> busy_requesters = 0;
std::atomic<int> busy_responders = 0;

}  // namespace

MemoryBackoff::MemoryBackoff(Clock& clock, Role role, std::function<void()> wake)
    : role_(role), pause_(clock, [this, wake = std::move(wake)] {
        may_retry_ = true;
        wake();
      }) {}

bool MemoryBackoff::any_requester_is_busy() noexcept { return busy_requesters > 0; }

bool MemoryBackoff::worth_waiting(std::error_code error) {
  may_retry_ = false;
  if (error == Errc::pin_limit || error == Errc::busy) {
    if (calls_in_flight_) return true;
    const bool others_are_busy =
        busy_responders > 0 || (role_ == Role::requester && busy_requesters > 0);
    if (error == Errc::pin_limit && others_are_busy) pauses_ = std::min(pauses_, 4);
    if (++pauses_ <= max_pauses) {
      pause_.expire_after(std::chrono::milliseconds(pauses_));
      return true;
    }
  }
  end();
  return false;
}

// The process-wide counts are updated only under a pin limit, to avoid needless contention.
void MemoryBackoff::announce(bool calls_in_flight) noexcept {
  std::atomic<int>& busy_connections = role_ == Role::requester ? busy_requesters : busy_responders;
  calls_in_flight_ = calls_in_flight;
  if (announced_) --busy_connections;
  announced_ = calls_in_flight && pin_budget::limit() != SIZE_MAX;
  if (announced_) ++busy_connections;
}

}  // namespace keyhole::transport
