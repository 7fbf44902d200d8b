#pragma once

#include <cstddef>
#include <cstdint>

#include "keyhole/registration/pin_budget.hpp"

/// Most adapters pin their queues in the process, against RLIMIT_MEMLOCK, and none tells how large
/// they are. These estimates allow for the largest entries among the providers.
namespace keyhole::fabric::verbs {

struct QueueSizes {
  std::uint32_t sends = 0;
  std::uint32_t inline_data = 0;
  std::uint32_t receives = 0;         ///< in the QP's own receive queue
  std::uint32_t shared_receives = 0;  ///< that an SRQ may report to the QP's CQ

  std::uint32_t completions() const noexcept { return sends + receives + shared_receives; }
};

/// For a QP and its CQ.
std::size_t pinned_bytes(const QueueSizes& sizes) noexcept;
std::size_t receive_queue_bytes(std::uint32_t receives) noexcept;

/// Makes the send queue smaller if the pin budget is short, and charges the queues to that budget.
/// Throws std::system_error if even the smallest do not fit.
PinCharge charge_queues(QueueSizes& sizes, IdlePins& idle_pins);

}  // namespace keyhole::fabric::verbs
