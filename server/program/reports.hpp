#pragma once

#include <string>

#include "keyhole/server/core/engine.hpp"

/// What keyhole-server prints on standard output.
namespace keyhole::server {

/// A line that starts with "ready", and for each export a URL and a mount command.
std::string announcement(const Engine& engine);

/// As in exports(5), with the defaults spelled out.
std::string text_of(const ExportOptions& options);

/// One line.
std::string as_json(const ServerStatistics& statistics);

}  // namespace keyhole::server
