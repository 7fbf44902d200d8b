#include "keyhole/bench/modes/decision.hpp"

#include <algorithm>
#include <tuple>

namespace keyhole::bench {
namespace {

Ratio speed_over(const Candidate& one, const Candidate& base) {
  return Ratio::of(one.speeds, base.speeds);
}

bool beats(const Candidate& one, const Candidate& other, double threshold) {
  return speed_over(one, other).is_ahead_by(threshold);
}

// Of those that no other beats: the safest, then the default, then the one that seems fastest.
Candidate best_of(const std::vector<Candidate>& field, double threshold) {
  const auto merit = [&](const Candidate& one) {
    const bool unbeaten = std::ranges::none_of(
        field, [&](const Candidate& other) { return beats(other, one, threshold); });
    return std::tuple(unbeaten, one.level, one.is_default);
  };
  return std::ranges::max(field, [&](const Candidate& one, const Candidate& other) {
    const auto order = merit(one) <=> merit(other);
    return std::is_eq(order) ? speed_over(one, other).estimate < 1 : std::is_lt(order);
  });
}

void pick_for_each_level(const std::vector<Candidate>& candidates, Decision& decision) {
  std::optional<Candidate> pick;
  for (const Safety level : safety_levels) {
    std::vector<Candidate> field = candidates;
    std::erase_if(field, [&](const Candidate& one) {
      return one.level < level || (pick && !beats(one, *pick, decision.threshold));
    });
    if (!field.empty()) pick = best_of(field, decision.threshold);
    if (!pick) continue;
    const Candidate& reference = decision.picks.empty() ? *pick : decision.reference();
    decision.picks.emplace(level, Standing{*pick, speed_over(*pick, reference)});
  }
}

void compare_with_picks(const Candidate& one, Decision& decision) {
  const Candidate& reference = decision.reference();
  const Ratio speed = speed_over(one, reference);
  decision.others.push_back({one, speed});
  // How far a loser is behind changes no advice, but how far a winner is ahead may.
  if (speed.high >= 1 && !speed.is_known_to(decision.threshold))
    decision.unsettled.insert({one.name, reference.name});

  for (const auto& [level, standing] : decision.picks) {
    const Candidate& pick = standing.candidate;
    if (pick.name == one.name || (one.level < level && pick.name != reference.name)) continue;
    if (speed_over(one, pick).relation(decision.threshold) != Relation::unclear) continue;
    decision.in_doubt.insert(one.name);
    decision.unsettled.insert({one.name, pick.name});
  }
}

}  // namespace

const Standing* Decision::unsafe_rival() const {
  if (!picks.contains(Safety::strict)) return nullptr;
  const Standing& pick = picks.at(Safety::none);
  if (pick.candidate.level != Safety::strict) return &pick;
  const auto lead = [](const Standing& one) {
    return std::pair(one.speed.low > 1, one.speed.high);
  };
  const Standing* best = nullptr;
  for (const Standing& one : others) {
    if (one.candidate.level.value_or(Safety::strict) == Safety::strict) continue;
    if (best == nullptr || lead(one) > lead(*best)) best = &one;
  }
  return best;
}

Decision decide(std::vector<Candidate> candidates, double threshold) {
  Decision decision{.threshold = threshold};
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::level);
  pick_for_each_level(candidates, decision);
  if (decision.picks.empty()) return decision;
  for (const Candidate& one : candidates) {
    if (one.name != decision.reference().name) compare_with_picks(one, decision);
  }
  return decision;
}

}  // namespace keyhole::bench
