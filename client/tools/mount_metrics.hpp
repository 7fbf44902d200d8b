#pragma once

#include <deque>
#include <map>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/diagnostics/metrics/metrics.hpp"
#include "keyhole/rpcrdma/io/loop/snapshots.hpp"

namespace keyhole::tools {

/// Serves the metrics of a mount's sessions, which must outlive it.
class MountMetrics : NonMovable {
 public:
  /// Throws std::system_error.
  MountMetrics(const io::Address& address, const std::vector<client::Session*>& sessions);

 private:
  struct Report {
    ClientStatistics statistics;
    std::map<std::string_view, rpc::CallTally> calls;
    std::vector<rpc::ConnectionInfo> connections;
    std::size_t write_bytes_held = 0;
  };

  void fill(metrics::Page& page);

  metrics::Labels export_;
  std::deque<io::Snapshots<Report>> reports_;
  std::optional<metrics::Endpoint> endpoint_;
};

}  // namespace keyhole::tools
