#pragma once

#include <functional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/result.hpp"
#include "keyhole/bench/modes/target.hpp"

namespace keyhole::bench {

struct Method {
  unsigned repetitions = 1;
  Duration time{};  ///< of each, after a warm-up
  std::size_t memory = 0;
  bool server_cpu = false;  ///< whether all other threads of this process are the server's
  /// Called before each of a contender's repetitions, and before its check. It may throw.
  std::function<void()> on_step;
};

/// The URL under which a contender runs: a strategy, "auto", "inline" or "tcp".
Url url_for(const Target& target, const Workload& workload, const std::string& contender);

/// Times the contenders in turn, each repetition on a new connection. Then, untimed, it checks each
/// one's data and measures its exposure.
Comparison compare(const Target& target, const Workload& workload,
                   const std::vector<std::string>& contenders, const Method& method);

}  // namespace keyhole::bench
