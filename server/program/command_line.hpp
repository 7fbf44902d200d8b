#pragma once

#include <optional>

#include "keyhole/server/config.hpp"

namespace keyhole::server {

/// Returns nothing after --help or --version. Warnings go to `log`, which becomes the server's.
/// Throws std::system_error.
std::optional<ServerConfig> parse_command_line(int argc, char** argv,
                                               std::function<void(const std::string&)> log);

}  // namespace keyhole::server
