#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace keyhole::server {

using HashKey = std::array<unsigned char, 16>;

HashKey random_key();

/// SipHash-2-4. With the default key it is only a digest, the same on every machine.
std::uint64_t hash(std::span<const std::byte> bytes, const HashKey& key = {}) noexcept;
inline std::uint64_t hash(std::string_view text, const HashKey& key = {}) noexcept {
  return hash(std::as_bytes(std::span(text)), key);
}

/// The same with 128 bits, which is enough to authenticate.
using Mac = std::array<std::byte, 16>;
Mac authenticate(std::span<const std::byte> bytes, const HashKey& key) noexcept;
/// In constant time.
bool same_mac(const Mac& one, const Mac& other) noexcept;

}  // namespace keyhole::server
