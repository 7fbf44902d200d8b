#pragma once

#include <memory>

#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

inline constexpr std::size_t largest_copy = 8 * KiB;

/// A strategy that has `inner` open a copy of the data, in memory that is registered already. It
/// exposes what `inner` does, of that copy.
std::unique_ptr<Strategy> create_copied(const StrategyContext& context,
                                        std::unique_ptr<Strategy> inner);

}  // namespace keyhole::strategies
