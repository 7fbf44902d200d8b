#pragma once

#include <string>
#include <vector>

#include "keyhole/registration/strategies/auto/costs.hpp"
#include "keyhole/rpcrdma/diagnostics/site.hpp"

namespace keyhole::diagnostics {

/// Reads of one size, one at a time, into the same buffer of the pool, under each strict way.
struct ReadTimings {
  struct Way {
    std::string name;
    strategies::Cost best = strategies::Cost::max();  ///< of the rounds' medians
    strategies::Cost worst{};
  };

  std::size_t size = 0;
  std::vector<Way> ways;
  std::string chosen;  ///< by `auto`

  const Way& chosen_way() const;
  /// The fastest way, if it beat the chosen one in every round, by more than a tenth. Else null.
  const Way* faster_way() const;
};

struct Timings {
  strategies::Cost registration{};  ///< of a page, and its deregistration
  strategies::Cost window{};        ///< a bind and its invalidation; zero if it was not measured
  std::vector<ReadTimings> reads;   ///< of 4 KiB and, if the pool has room, 1 MiB
};

/// Throws std::system_error.
Timings measure_timings(const Site& site);

}  // namespace keyhole::diagnostics
