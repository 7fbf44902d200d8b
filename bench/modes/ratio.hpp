#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace keyhole::bench {

/// A contender's speed in each round, or nothing for a round that it sat out.
using Series = std::vector<std::optional<double>>;

enum class Relation : std::uint8_t {
  slower,
  same,  ///< surely within the threshold, whichever is ahead
  faster,
  unclear,  ///< the noise hides which
};

const char* to_string(Relation relation) noexcept;

/// One contender's speed over another's, with a confidence interval.
struct Ratio {
  /// The chance that the interval holds the true ratio after every round of a run, however long.
  /// So a run may look after each round, and stop when it likes.
  static constexpr double confidence = 0.99;
  /// With fewer rounds the interval has no bounds.
  static constexpr unsigned least_rounds = 6;

  double estimate = 1;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  unsigned rounds = 0;

  /// The geometric mean of the ratios in the rounds that both took part in. Pairing the rounds
  /// cancels whatever slows the whole machine for a while.
  static Ratio of(const Series& speeds, const Series& base);

  bool bounded() const noexcept { return high < std::numeric_limits<double>::infinity(); }
  /// `threshold` is the least difference that matters, such as 0.05.
  Relation relation(double threshold) const noexcept;
  /// Whether it is surely above 1, and by the threshold as far as is known.
  bool is_ahead_by(double threshold) const noexcept { return low > 1 && estimate >= 1 + threshold; }
  bool is_known_to(double threshold) const noexcept { return high <= estimate * (1 + threshold); }
};

/// The share of the faster one's speed that the slower one lacks.
inline double shortfall(double ratio) { return 1 - (1 / ratio); }

}  // namespace keyhole::bench
