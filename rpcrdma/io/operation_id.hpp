#pragma once

#include <atomic>
#include <cstdint>

namespace keyhole::io {

/// Marks all the calls that one operation makes, so that they can be cancelled together.
enum class OperationId : std::uint64_t { none = 0 };

inline OperationId new_operation_id() noexcept {
  static std::atomic<std::uint64_t> last = 0;
  return OperationId{last.fetch_add(1, std::memory_order_relaxed) + 1};
}

}  // namespace keyhole::io
