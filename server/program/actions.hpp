#pragma once

#include "keyhole/server/program/command_line.hpp"

/// What keyhole-server can be asked to do. Each returns the exit status, or throws
/// std::system_error.
namespace keyhole::server {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

int serve(const Invocation& asked);
int check_exports(const Invocation& asked);
int show_status(const Invocation& asked);

}  // namespace keyhole::server
