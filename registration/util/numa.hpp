#pragma once

#include <optional>

#include "keyhole/registration/memory.hpp"

/// Placing memory and threads on the NUMA node of an adapter. Both only ever affect speed, so what
/// the system refuses is left as it is.
namespace keyhole::numa {

/// Has pages that are not yet resident come from `node`, while it has any. `pages` are whole.
void prefer(std::optional<unsigned> node, Extent pages) noexcept;

/// Narrows the calling thread's CPUs to those on `node`, unless that would leave none.
void confine_thread(unsigned node);

}  // namespace keyhole::numa
