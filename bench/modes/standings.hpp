#pragma once

#include <string>
#include <vector>

#include "keyhole/bench/modes/result.hpp"

/// The table that the verdict rests on, for the text and the HTML page.
namespace keyhole::bench {

struct StandingRow {
  std::string contender;
  std::string safety;
  std::string speed;
  std::string range;
  std::string finding;
};

/// These two need a decision that has a reference.
std::string standings_caption(const Report& report);
std::vector<StandingRow> standings_of(const Decision& decision);

}  // namespace keyhole::bench
