#include "keyhole/bench/modes/standings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "keyhole/bench/prose.hpp"

namespace keyhole::bench {

std::string standings_caption(const Report& report) {
  const auto count =
      std::ranges::count(report.comparisons, Comparison::Role::decides, &Comparison::role);
  return fmt::format(
      "Speed against {}{}, with its range at {:g}% confidence", report.decision.reference().name,
      count > 1 ? fmt::format(", averaged over the {} workloads that decide", count) : "",
      100 * Ratio::confidence);
}

std::vector<StandingRow> standings_of(const Decision& decision) {
  constexpr std::array findings{"slower", "about the same", "faster", "unclear"};
  const auto safety = [](const Candidate& one) { return one.level ? to_string(*one.level) : ""; };
  std::vector<StandingRow> rows{
      {decision.reference().name, safety(decision.reference()), "", "", "reference"}};
  for (const auto& [candidate, speed] : decision.others) {
    rows.push_back(
        {candidate.name, safety(candidate), change_text(speed.estimate),
         speed.bounded() ? change_text(speed.low) + " to " + change_text(speed.high) : "unknown",
         findings.at(static_cast<std::size_t>(speed.relation(decision.threshold)))});
  }
  return rows;
}

}  // namespace keyhole::bench
