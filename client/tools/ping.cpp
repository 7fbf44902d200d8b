#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "keyhole/client/tools/remote.hpp"
#include "keyhole/client/tools/report.hpp"

namespace keyhole::tools {
namespace {

// In microseconds, fastest first.
io::Task<std::vector<double>> time_round_trips(client::Session& session, unsigned count) {
  std::vector<double> times;
  for (unsigned sent = 0; sent < count; ++sent) {
    const auto start = std::chrono::steady_clock::now();
    co_await session.ping();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count());
  }
  std::ranges::sort(times);
  co_return times;
}

}  // namespace

int ping(const Flags& flags, const std::string& url, unsigned count) {
  Remote remote(flags, url);
  const std::vector<double> times = remote.run(time_round_trips(remote.session(), count));
  const double median = times[times.size() / 2];
  const auto connection = remote.session().statistics().connection.value_or(rpc::ConnectionInfo{});

  if (flags.json) {
    nlohmann::ordered_json json = to_json(connection);
    json.update({{"count", count},
                 {"min_us", times.front()},
                 {"median_us", median},
                 {"max_us", times.back()}});
    print_json(json);
  } else {
    print(
        fmt::format("{} answers {} over {}\n{} round trips: min {:.1f} us, median {:.1f} us, "
                    "max {:.1f} us\n",
                    connection.peer.to_string(), remote.session().protocol_name(),
                    summary(connection), count, times.front(), median, times.back()));
  }
  return exit_done;
}

}  // namespace keyhole::tools
