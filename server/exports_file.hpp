#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "keyhole/server/config.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// Reads a file in the format of exports(5), resolving host names as it goes. Throws
/// std::system_error, which names the line, for anything that the server cannot honour now.
std::vector<ExportConfig> read_exports(const std::filesystem::path& file);

struct ExportsRead {
  std::vector<ExportConfig> exports;
  /// These name their file and line. A refused entry grants nothing.
  std::vector<std::string> refusals;
  std::vector<std::string> warnings;
};

/// Reads `file`, and then each *.exports in the folder of the same name with ".d" added. It looks
/// at no exported folder and resolves no name, but leaves that to the server, which keeps trying.
/// Throws std::system_error, which names the line, if a file cannot be read or understood.
ExportsRead read_all_exports(const std::filesystem::path& file);

}  // namespace keyhole

#pragma GCC visibility pop
