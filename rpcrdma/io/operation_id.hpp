#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace keyhole::io {

/// Marks all the calls that one operation makes, so that they can be cancelled together.
enum class OperationId : std::uint64_t { none = 0 };

OperationId new_operation_id() noexcept;

}  // namespace keyhole::io

#pragma GCC visibility pop
