#pragma once

#include "keyhole/server/config.hpp"

namespace keyhole::server::exports {

/// The parsed options of one client in an exports file. The defaults are those of exports(5).
struct Settings {
  ExportOptions options{.secure = true};
  bool squash_root = true;
  bool squash_all = false;
  std::string fsid;
  /// What must be mounted for the export to be made. Empty means the export itself.
  std::optional<std::filesystem::path> mount_point;
};

/// `list` is separated by commas. Throws std::system_error.
void apply_options(Settings& settings, std::string_view list);

}  // namespace keyhole::server::exports
