#pragma once

#include <string>
#include <vector>

#include "keyhole/bench/modes/evidence.hpp"
#include "keyhole/bench/modes/latencies.hpp"
#include "keyhole/bench/modes/load.hpp"

namespace keyhole::bench {

/// One contender's repetitions of one workload. What does I/O throws std::system_error.
class ContenderRuns {
 public:
  ContenderRuns(const Target& target, const RealClient& client, Workload workload,
                const std::string& contender);

  const std::string& contender() const noexcept { return result_.contender; }

  /// Times it on a new connection, after a warm-up.
  void repeat(unsigned round, Arena& arena, Duration time);
  /// Untimed, and after a repetition: checks its data and measures its exposure.
  void check(Arena& arena);

  /// `server_cpu` is whether all other threads of this process are the server's.
  Result result(bool server_cpu) const;

 private:
  const Target* target_;
  Workload workload_;
  Url url_;
  Result result_;
  std::vector<double> mapping_costs_;
  Latencies latencies_;
  double client_cpu_ = 0;
  double process_cpu_ = 0;
};

}  // namespace keyhole::bench
