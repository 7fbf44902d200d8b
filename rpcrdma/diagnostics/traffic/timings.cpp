#include "keyhole/rpcrdma/diagnostics/traffic/timings.hpp"

#include <algorithm>

#include "keyhole/registration/strategies/auto/plan.hpp"
#include "keyhole/rpcrdma/diagnostics/traffic/scratch_client.hpp"
#include "keyhole/rpcrdma/io/coro/run_task.hpp"

namespace keyhole::diagnostics {
namespace {

using strategies::Cost;

constexpr std::size_t timing_rounds = 6;
constexpr Duration round_length = std::chrono::milliseconds(25);
constexpr std::size_t fewest_reads = 4;

// The first read, which connects or faults the buffer in, does not count.
Cost median_read_time(ScratchClient& client, std::size_t size) {
  const Buffer buffer = client.pool().allocate(size);
  std::vector<Cost> times;
  bool warm = false;
  for (Duration spent{}; spent < round_length || times.size() < fewest_reads;) {
    const TimePoint start = std::chrono::steady_clock::now();
    io::run_task(client.loop(), client.read(0, buffer.bytes()));
    const Duration time = std::chrono::steady_clock::now() - start;
    if (std::exchange(warm, true)) {
      spent += time;
      times.emplace_back(time);
    }
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Some ways have no name that `registration=` takes. The name here only decides whether remote
// invalidation is offered.
transport::RequesterOptions forcing(const StrategyType& way, const Capabilities& device) {
  const auto wrap = [&way](const StrategyContext& context, const StrategyFactory& /*named*/) {
    return way.create(context);
  };
  const bool invalidatable = way.profile(device, {})->remote_invalidation;
  return {.strategy = {.name = invalidatable ? "frwr" : "physical", .wrap = wrap},
          .always_chunk = true};
}

// Fills in all but the times of the reads, and returns the device's capabilities.
Capabilities ask_auto(const ScratchServer& server, Timings& timings) {
  Capabilities device;
  const auto wrap = [&](const StrategyContext& context, const StrategyFactory& create) {
    device = context.domain.capabilities();
    const strategies::Costs costs = strategies::measure_costs(context.domain);
    timings.registration = costs.registration;
    timings.window = costs.window;
    return create(context);
  };
  ScratchClient client(server, {.strategy = {.wrap = wrap}});
  std::byte byte{};
  io::run_task(client.loop(), client.read(0, {&byte, 1}));

  // The routes for reused memory come first, unless they are those of any known memory.
  const std::vector<Route>& routes = client.rpc().info()->rdma->routes;
  for (const std::size_t size : {4 * KiB, MiB}) {
    if (size > client.pool().memory().size()) continue;
    const auto takes_it = [size](const Route& route) { return size <= route.largest; };
    timings.reads.push_back(
        {.size = size, .chosen = std::ranges::find_if(routes, takes_it)->strategy});
  }
  return device;
}

}  // namespace

const ReadTimings::Way& ReadTimings::chosen_way() const {
  return *std::ranges::find(ways, chosen, &Way::name);
}

const ReadTimings::Way* ReadTimings::faster_way() const {
  const Way& fastest = *std::ranges::min_element(ways, {}, &Way::best);
  return fastest.worst * 1.1 < chosen_way().best ? &fastest : nullptr;
}

Timings measure_timings(const Site& site) {
  const ScratchServer server(site, std::nullopt);
  Timings timings;
  const Capabilities device = ask_auto(server, timings);
  const std::vector<StrategyType> ways = strategies::strict_ways(device);
  for (ReadTimings& reads : timings.reads) {
    for (const StrategyType& way : ways) reads.ways.push_back({way.name});
  }

  // The ways take turns, in a changing order, so that a disturbance does not fall on one alone.
  for (std::size_t round = 0; round < timing_rounds; ++round) {
    for (std::size_t turn = 0; turn < ways.size(); ++turn) {
      const std::size_t index = (round + turn) % ways.size();
      ScratchClient client(server, forcing(ways[index], device));
      for (ReadTimings& reads : timings.reads) {
        const Cost time = median_read_time(client, reads.size);
        ReadTimings::Way& way = reads.ways[index];
        way.best = std::min(way.best, time);
        way.worst = std::max(way.worst, time);
      }
    }
  }
  return timings;
}

}  // namespace keyhole::diagnostics
