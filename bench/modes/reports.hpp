#pragma once

#include <string>
#include <string_view>

#include "keyhole/bench/modes/result.hpp"

namespace keyhole::bench {

/// A summary that ends with the verdict.
std::string as_text(const Report& report);
/// The same, with every column for every workload.
std::string as_detailed_text(const Report& report);
std::string as_json(const Report& report);
std::string as_csv(const Report& report);
/// Cost against exposure, with a panel for each workload.
std::string as_svg(const Report& report);
/// One page that needs nothing else, and that starts and ends with the verdict.
std::string as_html(const Report& report);

}  // namespace keyhole::bench
