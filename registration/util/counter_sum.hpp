#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "keyhole/registration/counters.hpp"

namespace keyhole {

inline Counters& operator+=(Counters& total, const Counters& more) noexcept {
  using Values = std::array<std::uint64_t, sizeof(Counters) / sizeof(std::uint64_t)>;
  auto sums = std::bit_cast<Values>(total);
  std::ranges::transform(sums, std::bit_cast<Values>(more), sums.begin(), std::plus());
  return total = std::bit_cast<Counters>(sums);
}

}  // namespace keyhole
