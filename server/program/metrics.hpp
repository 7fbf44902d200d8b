#pragma once

#include "keyhole/rpcrdma/diagnostics/metrics/metrics.hpp"
#include "keyhole/server/program/status.hpp"

namespace keyhole::server {

/// The server's metrics. It remembers the scrape before, to tell which clients are the busiest now.
class ServerMetrics {
 public:
  void fill(metrics::Page& page, Engine& engine, const ReloadHistory& history);

 private:
  void add_clients(metrics::Page& page, const Activity::Totals& activity);

  decltype(Activity::Totals::clients) earlier_;
};

}  // namespace keyhole::server
