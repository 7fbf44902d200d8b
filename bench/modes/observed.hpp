#pragma once

#include <memory>

#include "keyhole/bench/modes/ledger.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::bench {

/// The strategy that `create` makes, with all that passes between it and the fabric entered in
/// `ledger`. Nothing is taken from what the strategy says of itself. A key counts as open from when
/// its request is posted until the fabric reports it closed, which errs on the long side.
std::unique_ptr<Strategy> observe(const StrategyContext& context, const StrategyFactory& create,
                                  Ledger& ledger);

}  // namespace keyhole::bench
