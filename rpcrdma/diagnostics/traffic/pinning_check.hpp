#pragma once

#include <cstddef>

#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/diagnostics/site.hpp"

namespace keyhole::diagnostics {

/// Linux's default, which Keyhole's defaults fit.
inline constexpr std::size_t usual_memlock_limit = 8 * MiB;

struct PinningFigures {
  std::size_t limit = 0;
  std::size_t connections = 0;  ///< with both of their ends in this process
  bool ran_out = false;
  std::size_t charged = 0;  ///< to the pin budget, with all of them open
  std::size_t pinned = 0;   ///< at the same time, as the kernel counts it in VmPin
};

/// Opens connections until the pin budget is used up, or there are 64. The last must be refused
/// cleanly, the others must go on working, and the kernel must not have pinned much more than the
/// budget was charged. It lowers the process's memlock limit to 8 MiB, for good.
/// Throws CheckFailed or std::system_error.
PinningFigures check_pinning(const Site& site);

}  // namespace keyhole::diagnostics
