#include "keyhole/bench/modes/rounds.hpp"

#include <algorithm>
#include <random>

#include "keyhole/bench/modes/measure.hpp"
#include "keyhole/rpcrdma/io/os/random.hpp"

namespace keyhole::bench {
namespace {

// A workload that does not decide is only shown, so it leaves most of the time to those that do.
constexpr unsigned rounds_to_show = 3;

class Rounds {
 public:
  Rounds(const Target& target, const RealClient& client, const std::vector<Workload>& workloads,
         const std::vector<std::string>& contenders, const Method& method)
      : client_(client), method_(method) {
    report_.comparisons =
        plan_comparisons(workloads, client, std::ranges::any_of(contenders, uses_keys));
    if (!method.repetitions) report_.time_limit = method.time_limit;
    for (const Workload& workload : workloads) {
      std::vector<ContenderRuns>& runs = runs_.emplace_back();
      for (const std::string& name : contenders) {
        if (name != "inline" || client.fits_inline(workload))
          runs.emplace_back(target, client, workload, name);
      }
    }
  }

  Report run() && {
    Duration last_round{};
    do {
      const Duration before = elapsed();
      for (std::size_t index = 0; index < runs_.size(); ++index) run_workload(index);
      ++report_.rounds;
      report_.decision = decide(candidates_of(report_.comparisons, client_), method_.threshold);
      last_round = elapsed() - before;
    } while (goes_on(last_round));
    return std::move(report_);
  }

 private:
  Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

  bool all_take_part() const { return method_.repetitions || report_.rounds < Ratio::least_rounds; }

  // Only whole rounds can be compared, so one that would pass the limit is not begun.
  bool goes_on(Duration last_round) const {
    if (method_.repetitions) return report_.rounds < *method_.repetitions;
    return (all_take_part() || !report_.decision.unsettled.empty()) &&
           elapsed() + last_round <= method_.time_limit;
  }

  double share_done(std::size_t workload) const {
    if (!method_.repetitions) return std::chrono::duration<double>(elapsed()) / method_.time_limit;
    return (report_.rounds + (static_cast<double>(workload) / static_cast<double>(runs_.size()))) /
           *method_.repetitions;
  }

  void run_workload(std::size_t index) {
    Comparison& comparison = report_.comparisons[index];
    const bool decides = comparison.role == Comparison::Role::decides;
    if (!decides && !method_.repetitions && report_.rounds >= rounds_to_show) return;
    std::vector<ContenderRuns*> turns;
    for (ContenderRuns& runs : runs_[index]) {
      if (all_take_part() || report_.decision.unsettled.contains(runs.contender()))
        turns.push_back(&runs);
    }
    std::ranges::shuffle(turns, random_);

    Arena arena(comparison.workload, method_.memory);
    comparison.workload.huge_pages = arena.pool().backing() != Pages::Backing::small;
    for (ContenderRuns* runs : turns) {
      method_.on_step(share_done(index));
      runs->repeat(report_.rounds, arena, method_.time);
      if (report_.rounds == 0) runs->check(arena);
    }
    comparison.results.clear();
    for (const ContenderRuns& runs : runs_[index])
      comparison.results.push_back(runs.result(method_.server_cpu));
  }

  const RealClient& client_;
  const Method& method_;
  std::vector<std::vector<ContenderRuns>> runs_;  // for each of the report's comparisons
  Report report_;
  std::minstd_rand random_{io::random_value<std::uint32_t>()};
  TimePoint start_ = std::chrono::steady_clock::now();
};

}  // namespace

Report run_rounds(const Target& target, const RealClient& client,
                  const std::vector<Workload>& workloads,
                  const std::vector<std::string>& contenders, const Method& method) {
  return Rounds(target, client, workloads, contenders, method).run();
}

}  // namespace keyhole::bench
