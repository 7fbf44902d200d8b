#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "keyhole/registration/pages.hpp"
#include "keyhole/rpcrdma/transport/requester_options.hpp"

namespace keyhole {

enum class Protocol : std::uint8_t { rdma, tcp };

/// How a client reaches its server. Whatever is left empty is chosen when it connects.
struct ClientOptions {
  Protocol protocol = Protocol::rdma;
  std::optional<std::uint16_t> port;
  std::optional<std::uint16_t> mount_port;
  /// Its `tos` and `poll` apply to TCP too.
  transport::RequesterOptions rdma;

  std::optional<std::uint32_t> read_size;
  std::optional<std::uint32_t> write_size;
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;

  std::optional<std::size_t> pool_size;
  HugePages huge_pages = HugePages::off;

  /// Sets one option from its text form, in any letter case. A flag needs no value.
  /// Throws std::system_error with Errc::invalid_option.
  void set(std::string_view name, std::optional<std::string_view> value);
  /// The same for a list as `mount -o` takes it: "name=value,flag".
  void set_all(std::string_view list);
};

}  // namespace keyhole
