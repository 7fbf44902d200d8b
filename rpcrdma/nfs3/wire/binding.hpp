#pragma once

#include "keyhole/rpcrdma/defaults.hpp"
#include "keyhole/rpcrdma/nfs3/wire/procedures.hpp"

/// How NFSv3 uses RPC-over-RDMA (RFC 8267), and the sizes that both ends keep to.
namespace keyhole::nfs3 {

inline constexpr std::uint16_t rdma_port = defaults::rdma_port;
inline constexpr std::uint16_t tcp_port = 2049;

/// The most data in one READ or WRITE.
inline constexpr std::uint32_t max_transfer = MiB;
/// The longest target of a symbolic link.
inline constexpr std::size_t max_path = 4096;

/// Bounds the results of every procedure but the listings, without their payloads. The longest are
/// those of CREATE: a status, a handle, the file's attributes and the directory's wcc data.
inline constexpr std::size_t max_fixed_results = 280;

/// The bytes before the data in a successful READ reply. Linux's client needs this to be constant:
/// it takes the size from the first reply, and copies any excess over the data.
inline constexpr std::size_t read_results_size = 100;

/// Only WRITE's data and SYMLINK's target may come in a Read chunk.
constexpr bool takes_payload(std::uint32_t procedure) noexcept {
  return procedure == Write::procedure.number || procedure == MakeSymlink::procedure.number;
}

}  // namespace keyhole::nfs3
