#include "keyhole/bench/modes/measure.hpp"

#include <algorithm>
#include <ctime>

#include "keyhole/bench/modes/load.hpp"
#include "keyhole/bench/modes/mapping_cost.hpp"
#include "keyhole/bench/modes/observed.hpp"

namespace keyhole::bench {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

double cpu_time(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return Microseconds(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec))
      .count();
}

template <class T>
double quantile(std::vector<T>& values, double fraction) {
  const auto nth =
      values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  std::ranges::nth_element(values, nth);
  return *nth;
}

// A mounted session that registers the arena, unless the workload is for unregistered memory.
class Client {
 public:
  Client(const Target& target, Url url, const Workload& workload, Arena& arena)
      : session(target.loop().loop(), std::move(url)), load(session, target, workload, arena) {
    io::run_task(target.loop(), session.mount());
    target.loop().loop().idle_pins().release_all();  // of what MOUNT needed
    if (workload.buffers != Buffers::unregistered) known_ = {session.memory(), arena.pool()};
  }

  client::Session session;
  Load load;

 private:
  RegisteredMemory known_;
};

// One contender's repetitions.
class ContenderRuns {
 public:
  ContenderRuns(const Target& target, const Workload& workload, Arena& arena,
                const std::string& contender)
      : target_(target), workload_(workload), arena_(arena), result_{.contender = contender} {}

  void repeat(Duration time) {
    io::OwnedLoop& loop = target_.loop();
    Url url = url_for(target_, workload_, result_.contender);
    MappingCost mapping(loop.loop());
    mapping.attach(url.options.rdma.strategy);
    Client client(target_, url, workload_, arena_);
    // Twice, since the first I/O of each lane may outlast the whole of one warm-up.
    std::vector<float> warm_up;
    for (int round = 0; round < 2; ++round) io::run_task(loop, client.load.run(time / 10, warm_up));
    latencies_.reserve(latencies_.size() + (10 * warm_up.size()));

    const Counters before = client.session.statistics().counters;
    const std::size_t earlier = latencies_.size();
    client_cpu_ -= cpu_time(CLOCK_THREAD_CPUTIME_ID);
    process_cpu_ -= cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    const TimePoint start = std::chrono::steady_clock::now();
    io::run_task(loop, client.load.run(time, latencies_));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    client_cpu_ += cpu_time(CLOCK_THREAD_CPUTIME_ID);
    process_cpu_ += cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    rates_.push_back(static_cast<double>(latencies_.size() - earlier) / elapsed.count());

    const ClientStatistics after = client.session.statistics();
    const auto added = [&](std::uint64_t Counters::* counter) {
      return static_cast<double>(after.counters.*counter - before.*counter);
    };
    result_.connection = after.connection.value();
    result_.registrations += added(&Counters::registrations);
    result_.work_requests += added(&Counters::work_requests);
    result_.bytes_copied += added(&Counters::bytes_copied);
    if (result_.uses_keys()) {
      mapping_costs_.push_back(io::run_task(loop, mapping.measure(workload_, arena_, time / 20)));
    }
  }

  void check() {
    Url url = url_for(target_, workload_, result_.contender);
    Ledger ledger;
    url.options.rdma.strategy.wrap = [&](const StrategyContext& context,
                                         const StrategyFactory& create) {
      return observe(context, create, ledger);
    };
    Client client(target_, url, workload_, arena_);
    ledger.restart();
    io::run_task(target_.loop(),
                 client.load.verify(std::clamp<std::size_t>(8 * MiB / workload_.size, 16, 256)));
    // An rkey that is meant to stay valid until the disconnect is not waited for long.
    const auto& rdma = result_.connection.rdma;
    const bool permanent = rdma && rdma->profile.exposure.until == Exposure::Until::disconnect;
    target_.loop().run_until([&] { return !ledger.any_open(); },
                             std::chrono::milliseconds(permanent ? 5 : 2000));
    result_.exposure = ledger.peaks();
  }

  Result result(bool server_cpu) {
    Result result = result_;
    const auto ios = static_cast<double>(latencies_.size());
    result.repetitions = rates_;
    result.iops = quantile(rates_, 0.5);
    result.spread = (quantile(rates_, 0.75) - quantile(rates_, 0.25)) / result.iops;
    result.p50 = quantile(latencies_, 0.5);
    result.p99 = quantile(latencies_, 0.99);
    result.p999 = quantile(latencies_, 0.999);
    result.client_cpu = client_cpu_ / ios;
    if (server_cpu) result.server_cpu = (process_cpu_ - client_cpu_) / ios;
    if (!mapping_costs_.empty()) result.mapping = quantile(mapping_costs_, 0.5);
    for (double* total : {&result.registrations, &result.work_requests, &result.bytes_copied})
      *total /= ios;
    return result;
  }

 private:
  const Target& target_;
  const Workload& workload_;
  Arena& arena_;
  Result result_;
  std::vector<double> rates_;
  std::vector<double> mapping_costs_;
  std::vector<float> latencies_;
  double client_cpu_ = 0;
  double process_cpu_ = 0;
};

}  // namespace

Url url_for(const Target& target, const Workload& workload, const std::string& contender) {
  Url url = contender == "tcp" ? target.tcp_url() : target.url();
  ClientOptions& options = url.options;
  options.pool_size = 64 * KiB;  // the arena takes its place
  options.read_size = options.write_size = MiB;
  options.rdma.pinning = workload.pinning;
  options.rdma.strategy.remote_invalidation = workload.remote_invalidation;
  options.rdma.always_chunk = contender != "inline";
  const bool named = contender != "auto" && contender != "inline" && contender != "tcp";
  options.rdma.strategy.name = named ? contender : "auto";

  // Only our own server gets safety=none by default, since that may expose all of this process.
  if (named && target.is_own() && !options.rdma.strategy.safety)
    options.rdma.strategy.safety = Safety::none;
  return url;
}

Comparison compare(const Target& target, const Workload& workload,
                   const std::vector<std::string>& contenders, const Method& method) {
  Arena arena(workload, method.memory);
  std::vector<ContenderRuns> tallies;
  tallies.reserve(contenders.size());
  for (const std::string& contender : contenders)
    tallies.emplace_back(target, workload, arena, contender);

  for (unsigned repetition = 0; repetition < method.repetitions; ++repetition) {
    for (std::size_t turn = 0; turn < tallies.size(); ++turn) {
      method.on_step();
      tallies[(turn + repetition) % tallies.size()].repeat(method.time);
    }
  }
  Comparison comparison{workload};
  comparison.workload.huge_pages = arena.pool().backing() != Pages::Backing::small;
  for (ContenderRuns& tally : tallies) {
    method.on_step();
    tally.check();
    comparison.results.push_back(tally.result(method.server_cpu));
  }
  return comparison;
}

}  // namespace keyhole::bench
