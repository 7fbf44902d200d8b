#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "keyhole/bench/modes/ratio.hpp"
#include "keyhole/registration/exposure.hpp"

/// Decides from measured speeds what to recommend, and who needs more rounds. It does no I/O.
namespace keyhole::bench {

inline constexpr std::array safety_levels{Safety::strict, Safety::lazy, Safety::none};

struct Candidate {
  std::string name;
  std::optional<Safety> level;  ///< nothing for plain TCP, which is compared but never picked
  std::string options;          ///< that make a client do what was measured
  bool is_default = false;      ///< what a client does when it is told only the safety level
  Series speeds;
};

struct Standing {
  Candidate candidate;
  Ratio speed;  ///< over the reference's
};

struct Decision {
  double threshold = 0;  ///< the least difference in speed that matters, such as 0.05
  /// What to use at each level that a candidate meets, the safest first.
  std::map<Safety, Standing, std::greater<>> picks;
  std::vector<Standing> others;  ///< all but the reference, the safest first
  /// Those that cannot yet be told from the reference, or from a pick that they might replace.
  std::set<std::string> in_doubt;
  /// Who should run another round: those in doubt, those whose lead is not yet known to within the
  /// threshold, and whatever they are compared with.
  std::set<std::string> unsettled;

  /// The pick for the safest level. There must be one.
  const Candidate& reference() const { return picks.begin()->second.candidate; }
  /// What strictness is measured against: the pick for `none` or, if that is strict, the less safe
  /// candidate that is surely ahead or could be the furthest. Null unless both kinds were measured.
  const Standing* unsafe_rival() const;
};

/// Safety and the default are given up only for a candidate that is shown to be faster, and by
/// `threshold` or more. So noise never makes the advice less safe.
Decision decide(std::vector<Candidate> candidates, double threshold);

}  // namespace keyhole::bench
