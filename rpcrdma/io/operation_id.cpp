#include "keyhole/rpcrdma/io/operation_id.hpp"

#include <atomic>

namespace keyhole::io {

OperationId new_operation_id() noexcept {
  static std::atomic<std::uint64_t> last = 0;
  return OperationId{last.fetch_add(1, std::memory_order_relaxed) + 1};
}

}  // namespace keyhole::io
