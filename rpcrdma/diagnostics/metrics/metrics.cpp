#include "keyhole/rpcrdma/diagnostics/metrics/metrics.hpp"

#include <microhttpd.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <charconv>
#include <limits>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "keyhole/rpcrdma/text/escape.hpp"

namespace keyhole::metrics {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

prometheus::ClientMetric& add_sample(std::vector<MetricFamily>& families, const std::string& name,
                                     const std::string& help, MetricType type,
                                     const Labels& labels) {
  auto family = std::ranges::find(families, name, &MetricFamily::name);
  if (family == families.end()) family = families.insert(family, {name, help, type, {}});
  prometheus::ClientMetric& sample = family->metric.emplace_back();
  for (const auto& [label, value] : labels) sample.label.push_back({label, io::printable(value)});
  return sample;
}

constexpr unsigned most_connections = 32;
constexpr unsigned idle_seconds = 30;

MHD_Result respond(MHD_Connection* connection, unsigned status, std::string text) {
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
      MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), MHD_HTTP_HEADER_CONTENT_TYPE,
                          "text/plain; version=0.0.4; charset=utf-8");
  return MHD_queue_response(connection, status, response.get());
}

}  // namespace

void Page::counter(const std::string& name, const std::string& help, std::uint64_t value,
                   const Labels& labels) {
  add_sample(families_, prefix_ + name + "_total", help, MetricType::Counter, labels)
      .counter.value = static_cast<double>(value);
}

void Page::gauge(const std::string& name, const std::string& help, double value,
                 const Labels& labels) {
  add_sample(families_, prefix_ + name, help, MetricType::Gauge, labels).gauge.value = value;
}

void Page::calls(const rpc::CallTally& tally, const Labels& labels) {
  using Seconds = std::chrono::duration<double>;
  counter("calls", "NFS calls.", tally.calls, labels);
  counter("errors", "NFS calls that did not succeed.", tally.errors, labels);
  if (tally.bytes != 0) counter("bytes", "File data that NFS calls moved.", tally.bytes, labels);
  auto& histogram = add_sample(families_, prefix_ + "call_duration_seconds",
                               "How long NFS calls took.", MetricType::Histogram, labels)
                        .histogram;
  histogram.sample_sum = Seconds(tally.total_latency).count();
  for (std::size_t index = 0; index < tally.buckets.size(); ++index) {
    histogram.sample_count += tally.buckets[index];
    histogram.bucket.push_back(
        {histogram.sample_count,
         index < rpc::CallTally::bounds.size()
             ? Seconds(std::chrono::microseconds(rpc::CallTally::bounds[index])).count()
             : std::numeric_limits<double>::infinity()});
  }
}

void Page::rdma(const Counters& counters) {
  for (const auto& [name, value] : named_values(counters)) {
    counter("rdma_" + std::string(name), "The transport's counter " + std::string(name) + ".",
            value);
  }
  gauge("pinned_bytes", "Memory that is pinned for RDMA.", static_cast<double>(pin_budget::used()));
  if (pin_budget::limit() != SIZE_MAX)
    gauge("pinned_limit_bytes", "The most that may be pinned.",
          static_cast<double>(pin_budget::limit()));
}

io::Address parse_address(const std::string& option, const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const std::string host = text.substr(0, colon);
  const std::string_view digits = std::string_view(text).substr(colon + 1);
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), port);
  const auto address = io::Address::parse(host == "localhost" ? "127.0.0.1" : host, port);
  if (colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != digits.end() ||
      !address || (address->family() == AF_INET6 && !host.starts_with('['))) {
    throw_error(Errc::invalid_option, option + text +
                                          " is not an address and a port; write it like "
                                          "127.0.0.1:9100 or [::1]:9100");
  }
  return *address;
}

struct Endpoint::State {
  static MHD_Result on_request(void* context, MHD_Connection* connection, const char* path,
                               const char* /*method*/, const char* /*version*/,
                               const char* /*body*/, std::size_t* /*body_size*/,
                               void** /*request*/) noexcept {
    const State& state = *static_cast<State*>(context);
    try {
      if (std::string_view(path) != "/metrics")
        return respond(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
      std::vector<MetricFamily> families;
      Page page(state.prefix, families);
      state.fill(page);
      return respond(connection, MHD_HTTP_OK, prometheus::TextSerializer().Serialize(families));
    } catch (const std::exception&) {
      return MHD_NO;
    }
  }

  io::Address address;
  std::string prefix;
  std::function<void(Page&)> fill;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon{nullptr, MHD_stop_daemon};
};

Endpoint::Endpoint(const io::Address& address, std::string prefix, std::function<void(Page&)> fill)
    : state_(new State{address, std::move(prefix), std::move(fill)}) {
  io::FileDescriptor socket = io::listening_socket(address);
  state_->address = io::local_address(socket.get());
  state_->daemon.reset(MHD_start_daemon(
      MHD_USE_AUTO_INTERNAL_THREAD, 0, nullptr, nullptr, State::on_request, state_.get(),
      MHD_OPTION_LISTEN_SOCKET, socket.get(), MHD_OPTION_CONNECTION_LIMIT, most_connections,
      MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_END));
  if (!state_->daemon) throw_errno("cannot serve metrics on " + address.to_string());
  static_cast<void>(socket.release());
}

Endpoint::~Endpoint() = default;

io::Address Endpoint::address() const { return state_->address; }

}  // namespace keyhole::metrics
