#pragma once

#include <string>

#include "keyhole/server/server.hpp"

/// What keyhole-server prints on standard output.
namespace keyhole::server {

/// A line that starts with "ready", and for each export a URL and a mount command.
std::string announcement(const Server& server, const ServerConfig& config);

/// One line.
std::string as_json(const ServerStatistics& statistics);

}  // namespace keyhole::server
