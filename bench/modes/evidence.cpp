#include "keyhole/bench/modes/evidence.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace keyhole::bench {
namespace {

// Keeps those that have the client's value or, if none has, the first one's.
template <class T>
void keep_nearest(std::vector<Workload>& workloads, T Workload::* field, const RealClient& client) {
  T wanted = client.usual.*field;
  if (std::ranges::count(workloads, wanted, field) == 0) wanted = workloads.front().*field;
  std::erase_if(workloads, [&](const Workload& one) { return one.*field != wanted; });
}

// The level of its profile, which comes from probing the device, unless its rkeys opened more.
Safety measured_level(const Result& result) {
  if (!result.uses_keys()) return Safety::strict;
  Safety level = result.connection.rdma->profile.exposure.safety();
  const Ledger::Peaks& seen = result.exposure;
  const bool exact = seen.excess_bytes == 0 && seen.linger == Duration::zero();
  if (seen.excess_bytes == Ledger::all_memory || (level == Safety::strict && !exact))
    level = Safety::none;
  // In another process `auto` may time the device differently, and use all that it is allowed.
  return std::min(level, result.auto_safety.value_or(level));
}

// The options, besides the strategy, without which the client would not do what was measured.
std::string settings_for(const Workload& workload, const RealClient& client) {
  std::string text;
  if (workload.pinning != client.usual.pinning)
    text += fmt::format(",pinning={}", to_string(workload.pinning));
  if (workload.huge_pages && !client.usual.huge_pages) text += ",hugepages=on";
  if (workload.remote_invalidation != client.usual.remote_invalidation)
    text += workload.remote_invalidation ? ",remote-invalidate=on" : ",remote-invalidate=off";
  return text;
}

// A contender runs all the deciding workloads of a round, or none of them.
Series mean_speeds(const std::vector<const Comparison*>& deciding, const Result& first) {
  Series means(first.rates.size());
  for (std::size_t round = 0; round < means.size(); ++round) {
    if (!first.rates[round]) continue;
    double logs = 0;
    for (const Comparison* one : deciding)
      logs += std::log(one->find(first.contender)->rates.at(round).value());
    means[round] = std::exp(logs / static_cast<double>(deciding.size()));
  }
  return means;
}

}  // namespace

std::vector<Comparison> plan_comparisons(const std::vector<Workload>& workloads,
                                         const RealClient& client, bool any_strategy) {
  std::vector<Workload> deciding = workloads;
  keep_nearest(deciding, &Workload::pinning, client);
  keep_nearest(deciding, &Workload::huge_pages, client);
  keep_nearest(deciding, &Workload::remote_invalidation, client);
  const auto goes_inline = [&](const Workload& one) {
    return !client.always_chunk && client.fits_inline(one);
  };
  // Strategies are judged by what needs a chunk, and inline data by what does not. If all is small,
  // the question is whether any strategy beats sending it inline.
  const auto beside_the_point = [&](const Workload& one) {
    return goes_inline(one) == any_strategy;
  };
  if (!std::ranges::all_of(deciding, beside_the_point)) std::erase_if(deciding, beside_the_point);

  using enum Comparison::Role;
  std::vector<Comparison> comparisons;
  for (const Workload& workload : workloads) {
    const Comparison::Role otherwise = goes_inline(workload) ? small : other;
    comparisons.push_back(
        {workload, std::ranges::count(deciding, workload) != 0 ? decides : otherwise});
  }
  return comparisons;
}

std::vector<Candidate> candidates_of(const std::vector<Comparison>& comparisons,
                                     const RealClient& client) {
  std::vector<const Comparison*> deciding;
  for (const Comparison& one : comparisons) {
    if (one.role == Comparison::Role::decides) deciding.push_back(&one);
  }
  const Comparison& first = *deciding.front();
  const bool all_small = !client.always_chunk && client.fits_inline(first.workload);
  const bool inline_competes = all_small && first.find("inline") != nullptr;

  std::vector<Candidate> candidates;
  for (const Result& result : first.results) {
    if (result.contender == "inline" && !inline_competes) continue;
    Candidate& candidate = candidates.emplace_back(Candidate{
        .name = result.contender, .options = "proto=tcp", .speeds = mean_speeds(deciding, result)});
    if (result.contender == "tcp") continue;

    Safety level = Safety::strict;
    for (const Comparison* one : deciding)
      level = std::min(level, measured_level(*one->find(result.contender)));
    const bool named = result.uses_keys() && !result.auto_safety;
    candidate.level = level;
    candidate.options = fmt::format(
        "registration={},safety={}{}{}", named ? result.contender : "auto",
        to_string(result.auto_safety.value_or(level)), settings_for(first.workload, client),
        all_small && result.uses_keys() ? ",chunks=always" : "");
    candidate.is_default = inline_competes ? !result.uses_keys() : !named;
  }
  return candidates;
}

}  // namespace keyhole::bench
