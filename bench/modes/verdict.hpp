#pragma once

#include <string>
#include <vector>

#include "keyhole/bench/modes/result.hpp"

namespace keyhole::bench {

/// The report's decision in plain sentences: what to use, what strictness costs, what is noise,
/// and what is still unknown.
std::vector<std::string> verdict_of(const Report& report);

}  // namespace keyhole::bench
