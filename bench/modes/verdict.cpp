#include "keyhole/bench/modes/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "keyhole/bench/prose.hpp"
#include "keyhole/rpcrdma/text/text.hpp"

namespace keyhole::bench {
namespace {

using Sentences = std::vector<std::string>;

// Levels with the same pick share a sentence. No punctuation touches the options, so that they
// can be copied.
void say_what_to_use(const Decision& decision, Sentences& sentences) {
  const auto options = [&](Safety level) {
    return decision.picks.contains(level) ? decision.picks.at(level).candidate.options : "";
  };
  std::vector<std::string> levels;
  for (std::size_t index = 0; index < safety_levels.size(); ++index) {
    const std::string these = options(safety_levels[index]);
    levels.emplace_back(to_string(safety_levels[index]));
    if (index + 1 < safety_levels.size() && options(safety_levels[index + 1]) == these) continue;
    const std::string which =
        fmt::format("the safety level{} {}", levels.size() > 1 ? "s" : "", io::listed(levels));
    sentences.push_back(these.empty() ? fmt::format("No measured strategy meets {}.", which)
                                      : fmt::format("Use {} for {}.", these, which));
    levels.clear();
  }
}

std::string cost_of_strictness(const Report& report) {
  const Standing* rival = report.decision.unsafe_rival();
  if (rival == nullptr)
    return "To tell what strictness costs, run a strict and a less safe strategy.";
  const Ratio& speed = rival->speed;
  if (!speed.bounded()) return "There were too few rounds to tell what strictness costs.";
  if (speed.high <= 1) return fmt::format("Strictness costs nothing on {}.", report.device);
  if (speed.low <= 1) {
    return fmt::format("Strictness showed no cost on {}, and costs at most {:.0f}% of the speed.",
                       report.device, std::ceil(100 * shortfall(speed.high)));
  }
  return fmt::format("On {}, strictness costs {} ({} to {}) of the speed of {}.", report.device,
                     percent(shortfall(speed.estimate)), percent(shortfall(speed.low)),
                     percent(shortfall(speed.high)), rival->candidate.name);
}

void say_what_is_noise(const Decision& decision, Sentences& sentences) {
  std::vector<std::string> real;
  std::map<Relation, std::vector<std::string>> rest;
  for (const auto& [candidate, speed] : decision.others) {
    const Relation relation = speed.relation(decision.threshold);
    if (relation == Relation::faster || relation == Relation::slower) {
      real.push_back(fmt::format("{} ({})", candidate.name, change_text(speed.estimate)));
    } else {
      rest[relation].push_back(candidate.name);
    }
  }
  std::string subject = "The difference from " + decision.reference().name;
  const auto say = [&](const std::vector<std::string>& names, const std::string& what) {
    if (names.empty()) return;
    sentences.push_back(
        fmt::format("{} {} for {}.", std::exchange(subject, "It"), what, io::listed(names)));
  };
  say(real, "is real");
  say(rest[Relation::same],
      "is noise, or too small to matter (under " + percent(decision.threshold) + "),");
  say(rest[Relation::unclear], "cannot be told from noise");
}

std::string why_undecided(const Report& report) {
  const std::string rounds = counted(report.rounds, "round");
  const std::string ending = report.time_limit
                                 ? fmt::format("The time limit of {} s ended the run after {}",
                                               report.time_limit->count(), rounds)
                                 : fmt::format("--repeat ended the run after {}", rounds);
  if (report.rounds < Ratio::least_rounds) {
    return fmt::format("{}, and it takes {} to tell a difference from noise.", ending,
                       Ratio::least_rounds);
  }
  const std::set<std::string>& names = report.decision.in_doubt;
  return fmt::format("{}, too soon to rank {}; more time or a quieter machine would tell.", ending,
                     names.size() <= 3 ? io::listed({names.begin(), names.end()})
                                       : counted(names.size(), "contender"));
}

}  // namespace

std::vector<std::string> verdict_of(const Report& report) {
  const Decision& decision = report.decision;
  Sentences sentences;
  say_what_to_use(decision, sentences);
  if (!decision.picks.empty()) {
    sentences.push_back(cost_of_strictness(report));
    if (report.rounds >= Ratio::least_rounds) say_what_is_noise(decision, sentences);
  }
  for (const auto& [candidate, speed] : decision.others) {
    if (!candidate.level && speed.is_ahead_by(decision.threshold))
      sentences.emplace_back(
          "If you do not need RDMA, proto=tcp is faster than the safest choice.");
  }
  if (std::ranges::count(report.comparisons, Comparison::Role::small, &Comparison::role) != 0)
    sentences.emplace_back(
        "Small I/O is not counted, since a client sends it inline under any strategy.");
  if (!decision.in_doubt.empty()) sentences.push_back(why_undecided(report));
  if (!report.caveat.empty()) sentences.push_back(report.caveat);
  return sentences;
}

}  // namespace keyhole::bench
