#pragma once

#include "keyhole/server/core/engine.hpp"

namespace keyhole::server {

/// What has become of the exports file since the start.
struct ReloadHistory {
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
  std::string reload_error;           ///< of the latest reload, if that failed
  std::vector<std::string> refusals;  ///< of entries in the file that is in force
};

/// In JSON. It takes a second, over which it measures the rates.
std::string status_of(Engine& engine, const ReloadHistory& history);

}  // namespace keyhole::server
