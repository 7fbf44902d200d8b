#include "keyhole/bench/modes/ratio.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace keyhole::bench {
namespace {

// The half-width of a confidence sequence for the mean of n normal samples, in units of their
// standard deviation s. If the samples' mean is d from the true one, the sequential t-test's
// likelihood ratio, averaged over a standard normal effect size, is
//
//   (n + 1)^(-1/2) * ((n + 1)(s^2 + d^2) / ((n + 1)s^2 + d^2))^(n/2).
//
// That is a martingale of mean 1, so by Ville's inequality the chance that it ever reaches 1/risk
// is at most `risk`. This solves for the d at which it does.
double half_width(double n) {
  constexpr double risk = 1 - Ratio::confidence;
  const double q = std::pow(risk * risk / (n + 1), 1 / n);
  return std::sqrt((n + 1) * (1 - q) / ((q * (n + 1)) - 1));
}

}  // namespace

const char* to_string(Relation relation) noexcept {
  constexpr std::array names{"slower", "same", "faster", "unclear"};
  return names[static_cast<std::size_t>(relation)];
}

Ratio Ratio::of(const Series& speeds, const Series& base) {
  std::vector<double> logs;
  for (std::size_t round = 0; round < std::min(speeds.size(), base.size()); ++round) {
    if (speeds[round] && base[round]) logs.push_back(std::log(*speeds[round] / *base[round]));
  }
  if (logs.empty()) return {};

  const auto n = static_cast<double>(logs.size());
  const double mean = std::reduce(logs.begin(), logs.end()) / n;
  Ratio ratio{.estimate = std::exp(mean), .rounds = static_cast<unsigned>(logs.size())};
  if (ratio.rounds < least_rounds) return ratio;

  double squares = 0;
  for (const double value : logs) squares += (value - mean) * (value - mean);
  const double margin = half_width(n) * std::sqrt(squares / n);
  ratio.low = std::exp(mean - margin);
  ratio.high = std::exp(mean + margin);
  return ratio;
}

Relation Ratio::relation(double threshold) const noexcept {
  if (low > 1 / (1 + threshold) && high < 1 + threshold) return Relation::same;
  if (low > 1) return Relation::faster;
  return high < 1 ? Relation::slower : Relation::unclear;
}

}  // namespace keyhole::bench
