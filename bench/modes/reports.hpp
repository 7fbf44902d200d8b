#pragma once

#include <string>
#include <string_view>

#include "keyhole/bench/modes/result.hpp"

namespace keyhole::bench {

std::string as_table(const Report& report);
std::string as_json(const Report& report);
std::string as_csv(const Report& report);
/// Cost against exposure, for up to three of the workloads.
std::string as_svg(const Report& report);
/// One page that needs nothing else.
std::string as_html(const Report& report);

/// For text within HTML or SVG.
std::string escaped(std::string_view text);

}  // namespace keyhole::bench
