#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "keyhole/registration/strategies/auto/costs.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

/// What `auto` will do on one connection.
struct Plan {
  /// A strategy that some route uses.
  struct Way {
    std::string name;
    StrategyFactory create;
  };

  std::vector<Way> ways;
  std::vector<Route> routes;  ///< each kind of memory in turn, from small to large
  StrategyProfile profile;    ///< with the exposure of the least safe route
};

/// Picks, for each kind of memory and each size, the cheapest strategy that is at least as safe as
/// `floor`. With `remote_invalidation`, it keeps to rkeys that a Send with Invalidate can
/// invalidate, if pool memory would use such rkeys anyway.
Plan make_plan(const Capabilities& device, const Costs& costs, Safety floor,
               bool remote_invalidation, const StrategyTuning& tuning);

/// For the audit: the strategies that a strict plan can use on `device`. Some exist only in `auto`.
std::vector<StrategyType> strict_ways(const Capabilities& device);

std::unique_ptr<Strategy> create_planned(const StrategyContext& context, const Plan& plan);

}  // namespace keyhole::strategies
