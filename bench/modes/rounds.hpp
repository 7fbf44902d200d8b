#pragma once

#include <functional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/evidence.hpp"
#include "keyhole/bench/modes/target.hpp"

namespace keyhole::bench {

struct Method {
  /// Every contender runs this many rounds. Without it, each runs while the verdict needs it.
  std::optional<unsigned> repetitions;
  std::chrono::seconds time_limit{};  ///< only without `repetitions`
  Duration time{};                    ///< of each repetition, after a warm-up
  double threshold = 0;               ///< the least difference in speed that matters
  std::size_t memory = 0;
  bool server_cpu = false;  ///< whether all other threads of this process are the server's
  /// Called before each repetition, with the share of the run that is over. It may throw.
  std::function<void(double)> on_step;
};

/// In a round, each contender runs each workload once, in a random order within the workload.
/// Throws std::system_error.
Report run_rounds(const Target& target, const RealClient& client,
                  const std::vector<Workload>& workloads,
                  const std::vector<std::string>& contenders, const Method& method);

}  // namespace keyhole::bench
