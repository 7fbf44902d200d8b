#pragma once

#include "keyhole/server/config.hpp"

namespace keyhole::server::exports {

/// The parsed options of one client in an exports file. The defaults are those of exports(5).
struct Settings {
  /// Why the entry cannot be served without weakening it; empty if it can.
  std::string refusal() const;
  ExportOptions for_auth_sys() const;

  ExportOptions options{.secure = true};
  bool squash_root = true;
  bool squash_all = false;
  std::string fsid;
  /// What must be mounted for the export to be made. Empty means the export itself.
  std::optional<std::filesystem::path> mount_point;

  /// The options rw, ro and those that squash belong to the flavors of the sec= before them.
  std::vector<std::string> flavors;
  std::tuple<bool, bool, bool> before_flavors;
  bool follows_other_flavors = false;
  std::string unsupported;
  std::vector<std::string> ignored;  ///< messages about options that are safe to leave out
};

/// `list` is separated by commas. Throws std::system_error.
void apply_options(Settings& settings, std::string_view list);

}  // namespace keyhole::server::exports
