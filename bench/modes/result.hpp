#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/decision.hpp"
#include "keyhole/bench/modes/ledger.hpp"
#include "keyhole/bench/modes/workload.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

namespace keyhole::bench {

/// Whether the contender puts payloads in chunks, which the baselines do not.
inline bool uses_keys(const std::string& contender) {
  return contender != "inline" && contender != "tcp";
}

/// One strategy, or one baseline, under one workload. Times are in microseconds.
struct Result {
  std::string contender;
  rpc::ConnectionInfo connection;
  std::optional<Safety>
      auto_safety;  ///< for `auto` and its variants: the level that it was allowed

  double iops = 0;    ///< the median of the repetitions
  double spread = 0;  ///< their interquartile range, as a fraction of that
  Series rates;       ///< IOPS, round by round, so that contenders can be paired
  double p50 = 0;
  double p99 = 0;
  double p999 = 0;
  double client_cpu = 0;
  std::optional<double> server_cpu;  ///< if the server is in this process, on threads of its own
  std::optional<double> mapping;     ///< map and unmap, with no call between them

  // For each I/O.
  double registrations = 0;
  double work_requests = 0;
  double bytes_copied = 0;

  Ledger::Peaks exposure;

  bool uses_keys() const { return bench::uses_keys(contender); }
};

struct Comparison {
  /// The workload's part in the verdict.
  enum class Role : std::uint8_t {
    decides,
    small,  ///< a real client sends it inline
    other,  ///< as with a pinning that is not the client's
  };

  Workload workload;
  Role role = Role::decides;
  std::vector<Result> results;

  const Result* find(const std::string& contender) const {
    const auto found = std::ranges::find(results, contender, &Result::contender);
    return found != results.end() ? &*found : nullptr;
  }
};

struct Report {
  std::string device;
  std::string method;
  std::string caveat;  ///< for a software fabric
  std::vector<Comparison> comparisons;
  unsigned rounds = 0;
  std::optional<std::chrono::seconds> time_limit;  ///< nothing if the user fixed the rounds
  Decision decision;
};

}  // namespace keyhole::bench
