#pragma once

#include <string>

#include "keyhole/bench/modes/result.hpp"

/// The pictures of cost against exposure, as elements for a page.
namespace keyhole::bench {

inline constexpr const char* chart_key =
    "In brackets: how long memory stays open after its I/O has completed. Whiskers: the spread of "
    "the repetitions.";

/// The page needs this once.
const char* chart_style() noexcept;
std::string chart_legend();
std::string chart_of(const Report& report, const Comparison& comparison);

}  // namespace keyhole::bench
