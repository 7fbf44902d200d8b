#pragma once

#include <memory>

#include "keyhole/registration/strategy.hpp"

namespace keyhole::bench {

/// The strategy that `create` makes, with every revocation that it does not await held back for
/// good. What a peer could reach by winning a race, it can then reach for certain.
std::unique_ptr<Strategy> hold_back_revocation(const StrategyContext& context,
                                               const StrategyFactory& create);

}  // namespace keyhole::bench
