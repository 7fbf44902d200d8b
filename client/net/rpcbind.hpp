#pragma once

#include <optional>
#include <string_view>

#include "keyhole/rpcrdma/io/task.hpp"
#include "keyhole/rpcrdma/rpc/client.hpp"

/// The client's side of RFC 1833.
namespace keyhole::client::rpcbind {

inline constexpr std::uint16_t port = 111;

/// The TCP port that a program has for addresses of `family`. It hangs up afterwards. Throws
/// std::system_error, with ENOENT if there is none.
io::Task<std::uint16_t> find_port(rpc::Client& rpcbind, int family, std::uint32_t program,
                                  std::uint32_t version);

/// Of a universal address, which ends in the two bytes of its port: "::1.8.1" has 2049.
std::optional<std::uint16_t> port_of(std::string_view universal_address) noexcept;

}  // namespace keyhole::client::rpcbind
