#include "keyhole/client/tools/mount_metrics.hpp"

#include "keyhole/client/core/session_resources.hpp"
#include "keyhole/registration/util/counter_sum.hpp"

namespace keyhole::tools {
namespace {

void add_connections(metrics::Page& page, const std::vector<rpc::ConnectionInfo>& connections) {
  std::map<metrics::Labels, double> kinds;
  double exposed = 0;
  double credits = 0;
  double credits_in_use = 0;
  for (const rpc::ConnectionInfo& one : connections) {
    const auto& rdma = one.rdma;
    ++kinds[{{"fabric", rdma ? to_string(rdma->fabric) : "tcp"},
             {"strategy", rdma ? rdma->strategy : ""},
             {"safety", rdma ? to_string(rdma->profile.exposure.safety()) : ""}}];
    if (!rdma) continue;
    exposed += static_cast<double>(rdma->exposed_bytes);
    credits += rdma->credits;
    credits_in_use += rdma->credits_in_use;
  }
  for (const auto& [labels, count] : kinds)
    page.gauge("connections", "Connections that are open.", count, labels);
  page.gauge("exposed_bytes", "Memory that a server's rkeys reach now.", exposed);
  page.gauge("credits_requested", "Credits that RDMA connections ask for.", credits);
  page.gauge("credits_in_use", "Calls in flight on RDMA connections.", credits_in_use);
}

void add_paths(metrics::Page& page, const std::vector<PathStatistics>& paths) {
  for (std::size_t number = 0; const PathStatistics& path : paths) {
    metrics::Labels labels{{"path", std::to_string(number++)},
                           {"server", path.server.bare_host()},
                           {"local", path.local ? path.local->bare_host() : ""}};
    page.counter("path_calls", "Calls that were answered on a path.", path.calls, labels);
    page.counter("path_bytes", "File data that those calls asked to move.", path.bytes, labels);
    page.counter("path_failovers", "Times that a path went down.", path.failovers, labels);
    const auto rdma = path.connection ? path.connection->rdma : std::nullopt;
    labels.insert(labels.end(),
                  {{"state", to_string(path.state)}, {"strategy", rdma ? rdma->strategy : ""}});
    page.gauge("path_up", "Whether a path carries calls.",
               path.state == PathStatistics::State::up ? 1 : 0, labels);
  }
}

}  // namespace

MountMetrics::MountMetrics(const io::Address& address,
                           const std::vector<client::Session*>& sessions)
    : export_{{"export", sessions.front()->export_path()}} {
  for (const client::Session* session : sessions) {
    reports_.emplace_back(session->loop(), [session] {
      return Report{session->statistics(), session->resources().calls, session->connections(),
                    session->resources().write_budget.held};
    });
  }
  endpoint_.emplace(address, "keyhole_client_", std::bind_front(&MountMetrics::fill, this));
}

void MountMetrics::fill(metrics::Page& page) {
  for (io::Snapshots<Report>& reports : reports_) reports.request();
  const TimePoint deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  Report all;
  for (io::Snapshots<Report>& reports : reports_) {
    const Report& one = reports.await(deadline);
    for (const auto& [procedure, tally] : one.calls) all.calls[procedure] += tally;
    all.calls["READ"].bytes += one.statistics.bytes_read;
    all.calls["WRITE"].bytes += one.statistics.bytes_written;
    all.statistics.counters += one.statistics.counters;
    all.connections.insert(all.connections.end(), one.connections.begin(), one.connections.end());
    std::ranges::copy(one.statistics.paths, std::back_inserter(all.statistics.paths));
    all.write_bytes_held += one.write_bytes_held;
  }
  for (const auto& [procedure, tally] : all.calls)
    page.calls(tally, {export_.front(), {"procedure", std::string(procedure)}});
  add_connections(page, all.connections);
  add_paths(page, all.statistics.paths);
  page.gauge("held_write_bytes", "Memory for written data that is not stable yet.",
             static_cast<double>(all.write_bytes_held));
  page.rdma(all.statistics.counters);
}

}  // namespace keyhole::tools
