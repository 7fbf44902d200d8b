#pragma once

#include <string>
#include <vector>

namespace keyhole::bench {

/// "1 round", "2 rounds".
std::string counted(std::size_t count, const std::string& noun);

/// "5%" for 0.05.
std::string percent(double fraction);

/// "+12%" for 1.12, "-3%" for 0.97.
std::string change_text(double ratio);

/// For a terminal: each sentence starts a line, and is broken at spaces to fit into 100 columns.
std::string wrapped(const std::vector<std::string>& sentences);

}  // namespace keyhole::bench
