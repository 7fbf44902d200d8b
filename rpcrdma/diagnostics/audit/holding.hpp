#pragma once

#include <memory>

#include "keyhole/registration/strategy.hpp"

namespace keyhole::diagnostics {

/// Wraps the strategy that `create` makes, and never posts the invalidations that it does not
/// await. What a peer could reach by winning a race, it can then reach for certain.
std::unique_ptr<Strategy> hold_back_revocation(const StrategyContext& context,
                                               const StrategyFactory& create);

}  // namespace keyhole::diagnostics
