#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keyhole/bench/modes/ledger.hpp"
#include "keyhole/bench/modes/workload.hpp"
#include "keyhole/rpcrdma/rpc/connection_info.hpp"

namespace keyhole::bench {

/// One strategy, or one baseline, under one workload. Times are in microseconds.
struct Result {
  std::string contender;
  rpc::ConnectionInfo connection;

  double iops = 0;                  ///< the median of the repetitions
  double spread = 0;                ///< their interquartile range, as a fraction of that
  std::vector<double> repetitions;  ///< IOPS, round by round, so that contenders can be paired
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

  /// Whether the contender puts payloads in chunks, which the baselines do not.
  bool uses_keys() const noexcept { return contender != "inline" && contender != "tcp"; }
};

struct Comparison {
  Workload workload;
  std::vector<Result> results;
};

struct Report {
  std::string device;
  std::string method;
  std::string caveat;  ///< for a software fabric
  std::vector<Comparison> comparisons;
};

}  // namespace keyhole::bench
