#pragma once

#include <optional>

#include "keyhole/server/exports_file.hpp"

namespace keyhole::server {

enum class UseRpcbind : std::uint8_t { if_possible, always, never };

/// What the command line asks for.
struct Invocation {
  enum class Action : std::uint8_t { serve, check, status };

  /// Reads the exports file again, if there is one. Throws std::system_error.
  ExportsRead read_exports() const;

  Action action = Action::serve;
  ServerConfig config;  ///< its exports are those of DIR, if that was given
  std::filesystem::path exports_file;
  std::optional<io::Address> metrics;
  UseRpcbind rpcbind = UseRpcbind::if_possible;
  bool json = false;
  /// For the status: only the servers that have these.
  std::optional<std::uint16_t> only_tcp_port;
  std::optional<std::uint16_t> only_rdma_port;
};

/// Returns nothing after --help or --version. Warnings go to `log`, which becomes the server's.
/// Throws std::system_error.
std::optional<Invocation> parse_command_line(int argc, char** argv,
                                             std::function<void(const std::string&)> log);

}  // namespace keyhole::server
