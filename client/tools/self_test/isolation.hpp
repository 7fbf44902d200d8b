#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "keyhole/registration/clock.hpp"

namespace keyhole::tools::self_test {

/// How work in a process of its own came to an end.
struct Ending {
  enum class Kind : std::uint8_t { finished, died, overdue, interrupted };

  Kind kind = Kind::finished;
  std::string text;  ///< what the work returned, or how its process died
};

enum class OnInterruption : std::uint8_t { stop, go_on };

/// Runs `work` in a forked child, which is killed at the deadline. So a driver that blocks, or a
/// provider that crashes, ends only that work. This process must have no other threads, and must
/// not have used libibverbs. Throws std::system_error if it cannot start the child.
Ending run_isolated(const std::function<std::string()>& work, Duration deadline,
                    OnInterruption on_interruption);

}  // namespace keyhole::tools::self_test
