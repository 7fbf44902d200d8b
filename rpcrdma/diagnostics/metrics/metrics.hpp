#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "keyhole/registration/counters.hpp"
#include "keyhole/registration/non_movable.hpp"
#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/rpc/calls/call_tally.hpp"

namespace prometheus {
struct MetricFamily;
}

/// Metrics for Prometheus, which the server and the mount offer.
namespace keyhole::metrics {

using Labels = std::vector<std::pair<std::string, std::string>>;

/// The metrics of one scrape. Every name gets a prefix, and label values may hold any bytes.
class Page : NonMovable {
 public:
  Page(std::string prefix, std::vector<prometheus::MetricFamily>& families)
      : prefix_(std::move(prefix)), families_(families) {}

  /// A counter's name also gets "_total".
  void counter(const std::string& name, const std::string& help, std::uint64_t value,
               const Labels& labels = {});
  void gauge(const std::string& name, const std::string& help, double value,
             const Labels& labels = {});
  /// Its calls, errors, bytes and latencies.
  void calls(const rpc::CallTally& tally, const Labels& labels);
  /// The transport's counters, and the process's pinned memory.
  void rdma(const Counters& counters);

 private:
  std::string prefix_;
  std::vector<prometheus::MetricFamily>& families_;
};

/// Takes "192.0.2.1:9100" or "[::1]:9100". `option` is for the message. Throws std::system_error.
io::Address parse_address(const std::string& option, const std::string& text);

/// Serves /metrics over HTTP, on a thread of its own.
class Endpoint : NonMovable {
 public:
  /// `fill` is called on that thread for each scrape. Throws std::system_error.
  Endpoint(const io::Address& address, std::string prefix, std::function<void(Page&)> fill);
  ~Endpoint();

  /// With the port that was chosen, if 0 was asked for.
  io::Address address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keyhole::metrics
