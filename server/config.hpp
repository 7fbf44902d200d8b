#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/address.hpp"
#include "keyhole/rpcrdma/transport/responder_options.hpp"

namespace keyhole {

/// A range of client addresses.
class Network {
 public:
  /// Takes "192.0.2.0/24", "2001:db8::/32" or one address. Throws std::system_error.
  static Network parse(std::string_view text);

  bool contains(const io::Address& address) const noexcept;
  const std::string& to_string() const noexcept { return text_; }

 private:
  std::string text_;
  int family_ = 0;
  std::array<std::uint8_t, 16> bits_{};
  unsigned prefix_ = 0;  // of the IPv6-mapped form
};

struct ExportConfig {
  std::filesystem::path directory;
  bool writable = false;
  bool squash_root = true;
  /// Who may connect. If none is given, only loopback may, and the server must listen on it.
  std::vector<Network> clients;
};

struct ServerConfig {
  ExportConfig exported;
  /// Its port is ignored. By default, 127.0.0.1.
  std::optional<io::Address> listen;
  /// By default both `verbs` and `iwarp`, as far as the address and the port allow.
  std::optional<fabric::Kind> fabric;
  /// 0 picks a free port.
  std::uint16_t rdma_port = 20049;
  std::uint16_t tcp_port = 2049;

  transport::ResponderOptions rdma;
  /// How long a connection is polled after its last work, before it sleeps.
  Duration poll = std::chrono::microseconds(50);
  /// Told of clients that are refused, and of connections that fail. Called on the event loop.
  std::function<void(const std::string&)> log;
};

}  // namespace keyhole
