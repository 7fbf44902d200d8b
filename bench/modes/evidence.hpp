#pragma once

#include <vector>

#include "keyhole/bench/modes/result.hpp"

/// Works out what the measurements say about a real client, which differs from the benchmark's in
/// that it sends small I/O inline, and has one way of pinning.
namespace keyhole::bench {

/// The client that the verdict is for: what the user's options come to on this machine.
struct RealClient {
  fabric::Kind fabric = fabric::Kind::iwarp;
  std::string device;
  Workload usual;  ///< with its pinning, huge pages and remote invalidation
  bool always_chunk = false;
  std::size_t largest_inline = 0;  ///< payload

  bool fits_inline(const Workload& workload) const noexcept {
    return workload.mix.largest() <= largest_inline;
  }
};

/// Gives each workload its role, and no results yet. At least one decides.
std::vector<Comparison> plan_comparisons(const std::vector<Workload>& workloads,
                                         const RealClient& client, bool any_strategy);

/// A candidate's speed in a round is the geometric mean over the workloads that decide.
std::vector<Candidate> candidates_of(const std::vector<Comparison>& comparisons,
                                     const RealClient& client);

}  // namespace keyhole::bench
