#pragma once

#include <filesystem>
#include <vector>

#include "keyhole/server/config.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// Reads a file in the format of exports(5), resolving host names as it goes. Throws
/// std::system_error, which names the line, for anything that the server cannot honour.
std::vector<ExportConfig> read_exports(const std::filesystem::path& file);

}  // namespace keyhole

#pragma GCC visibility pop
