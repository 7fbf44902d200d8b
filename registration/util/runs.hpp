#pragma once

#include <algorithm>
#include <vector>

#include "keyhole/registration/memory.hpp"

// Helpers for extents as cache keys, and for runs: extents of which no two are adjacent.
namespace keyhole {

inline bool identical(Extent a, Extent b) noexcept {
  return a.data() == b.data() && a.size() == b.size();
}

/// Hashes the extent's address and size, not its contents. Every bit of the result is well mixed.
inline std::uint32_t hash_of(Extent extent) noexcept {
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
  return static_cast<std::uint32_t>(((address_of(extent.data()) + extent.size()) * golden) >> 32U);
}

/// Appends `extent` to `runs`, unless it is empty, joining it to the last run if they touch.
[[gnu::always_inline]] inline void append_run(std::vector<Extent>& runs, Extent extent) {
  if (extent.empty()) return;
  if (!runs.empty() && runs.back().data() + runs.back().size() == extent.data()) {
    runs.back() = {runs.back().data(), runs.back().size() + extent.size()};
  } else {
    runs.push_back(extent);
  }
}

/// Appends the runs that hold bytes [offset, offset + length) of `extents`.
inline void append_range(std::vector<Extent>& runs, Extents extents, std::size_t offset,
                         std::size_t length) {
  for (const Extent extent : extents) {
    if (length == 0) return;
    const std::size_t skipped = std::min(offset, extent.size());
    const std::size_t taken = std::min(length, extent.size() - skipped);
    append_run(runs, extent.subspan(skipped, taken));
    offset -= skipped;
    length -= taken;
  }
}

}  // namespace keyhole
