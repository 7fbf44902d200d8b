#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "keyhole/registration/strategy.hpp"
#include "keyhole/rpcrdma/fabric/kind.hpp"
#include "keyhole/rpcrdma/io/address.hpp"

#pragma GCC visibility push(default)

namespace keyhole::rpc {

/// What a connection turned out to be, once everything left to `auto` and to negotiation is
/// settled.
struct ConnectionInfo {
  struct Rdma {
    fabric::Kind fabric = fabric::Kind::iwarp;
    std::string device;
    Pinning pinning = Pinning::on_demand;
    std::string strategy;
    StrategyProfile profile;
    std::string warning;  ///< if the strategy exposes more here than its name suggests
    /// Whether the server was offered Send with Invalidate. Only the counters show if it uses that.
    bool remote_invalidation = false;
    std::uint32_t call_inline = 0;  ///< the inline thresholds
    std::uint32_t reply_inline = 0;
    std::uint32_t credits = 0;  ///< requested
    std::vector<Route> routes;  ///< of `auto`
    /// These two are as they were when this was asked for.
    std::uint32_t credits_in_use = 0;
    std::uint64_t exposed_bytes = 0;  ///< see ProtectionDomain::exposed_bytes()
  };

  io::Address peer;
  std::optional<std::uint8_t> tos;
  /// The most runs of scattered memory that one payload can have without being copied.
  std::size_t max_runs = 1;
  std::optional<Rdma> rdma;                  ///< nothing on plain TCP
  std::optional<std::uint16_t> source_port;  ///< only on plain TCP
};

}  // namespace keyhole::rpc

#pragma GCC visibility pop
