#pragma once

#include <memory>

#include "keyhole/bench/modes/ledger.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::bench {

/// Wraps the strategy that `create` makes, and records all its registrations and work requests in
/// `ledger`, without trusting its profile. An rkey counts as valid from when its request is posted
/// until the fabric reports it invalidated, which errs on the long side.
std::unique_ptr<Strategy> observe(const StrategyContext& context, const StrategyFactory& create,
                                  Ledger& ledger);

}  // namespace keyhole::bench
