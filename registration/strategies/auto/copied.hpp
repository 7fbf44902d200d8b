#pragma once

#include <memory>

#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

inline constexpr std::size_t largest_copy = 8 * KiB;

/// A strategy that copies the data to memory that is registered already, and has `inner` map the
/// copy. Its exposure is that of `inner`, but only of the copy.
std::unique_ptr<Strategy> create_copied(const StrategyContext& context,
                                        std::unique_ptr<Strategy> inner);

}  // namespace keyhole::strategies
