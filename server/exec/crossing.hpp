#pragma once

#include "keyhole/server/exports/export_set.hpp"

namespace keyhole::server {

/// The export that a LOOKUP of the mount point `name` in `directory` leads into, by crossmnt or
/// nohide. `directory` is as Node::path. Null if the caller may not cross there.
inline const Export* export_beyond(const ExportSet& exports, const Export& from,
                                   const Caller& caller, const std::string& directory,
                                   std::string_view name) {
  const Export* const beyond =
      exports.find((from.volume()->path() / directory / name).lexically_normal());
  const ExportOptions* const there = beyond != nullptr ? beyond->options_for(caller) : nullptr;
  return there != nullptr && (there->reachable_from_above || from.options_for(caller)->cross_mounts)
             ? beyond
             : nullptr;
}

}  // namespace keyhole::server
