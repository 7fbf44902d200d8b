#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/memory.hpp"

/// The defaults that several structs of options share.
namespace keyhole::defaults {

/// IANA's port for NFS over RDMA.
inline constexpr std::uint16_t rdma_port = 20049;
inline constexpr std::chrono::microseconds poll{50};
/// A payload of a mebibyte, and room for its headers.
inline constexpr std::size_t max_message = MiB + (4 * KiB);
inline constexpr std::size_t max_connections = 8192;
inline constexpr std::size_t max_memory = 2048 * MiB;

}  // namespace keyhole::defaults
