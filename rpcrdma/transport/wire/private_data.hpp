#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "keyhole/registration/memory.hpp"

namespace keyhole::transport {

inline constexpr std::uint32_t min_inline_size = 1 * KiB;
inline constexpr std::uint32_t max_inline_size = 256 * KiB;

/// The connection private data of RFC 8797. The defaults apply to a peer that sends none.
struct PrivateData {
  bool remote_invalidation = false;
  std::uint32_t send_size = min_inline_size;  ///< multiples of 1 KiB
  std::uint32_t receive_size = min_inline_size;

  std::array<std::byte, 8> encode() const noexcept;
  static PrivateData decode(std::span<const std::byte> bytes) noexcept;

  friend bool operator==(const PrivateData&, const PrivateData&) = default;
};

/// Throws std::system_error unless RFC 8797 can express `size`.
void check_inline_size(std::size_t size);

}  // namespace keyhole::transport
