#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#pragma GCC visibility push(default)

namespace keyhole {

inline constexpr std::size_t KiB = 1024;        // NOLINT(readability-identifier-naming)
inline constexpr std::size_t MiB = 1024 * KiB;  // NOLINT(readability-identifier-naming)

/// A contiguous run of this process's memory.
using Extent = std::span<std::byte>;
/// Scattered memory, read or filled in order.
using Extents = std::span<const Extent>;

std::size_t page_size() noexcept;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) noexcept {
  return (value + unit - 1) / unit * unit;
}

inline std::uintptr_t address_of(const std::byte* pointer) noexcept {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

inline bool contains(Extent outer, Extent inner) noexcept {
  const std::uintptr_t offset = address_of(inner.data()) - address_of(outer.data());
  return offset <= outer.size() && inner.size() <= outer.size() - offset;
}

/// Casts away const, for read-only memory that must pass through an interface for both directions.
inline Extent as_source(std::span<const std::byte> bytes) noexcept {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};  // NOLINT(*-const-cast)
}

/// The pages that `extent` touches.
Extent whole_pages(Extent extent) noexcept;

inline std::size_t total_size(Extents extents) noexcept {
  std::size_t total = 0;
  for (const Extent extent : extents) total += extent.size();
  return total;
}

/// The ranges must not overlap. Avoids std::ranges::copy(), which GCC 12 does a byte at a time.
inline void copy_bytes(std::span<const std::byte> from, std::byte* to) noexcept {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
}

/// Copies all of `from` to `to`, which must have room for it.
void gather(Extents from, std::byte* to) noexcept;

/// Copies `from` over the start of `to`, as far as that reaches.
void scatter(std::span<const std::byte> from, Extents to) noexcept;

}  // namespace keyhole

#pragma GCC visibility pop
