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

/// For each kind of memory and each size, the cheapest way that is at least as safe as `floor`.
/// With `remote_invalidation`, it keeps to keys that the peer can invalidate, if pool memory would
/// use such keys anyway.
Plan make_plan(const Capabilities& device, const Costs& costs, Safety floor,
               bool remote_invalidation, const StrategyTuning& tuning);

/// The ways that a strict plan can use on `device`, some of which exist nowhere else, for an audit.
std::vector<StrategyType> strict_ways(const Capabilities& device);

std::unique_ptr<Strategy> create_planned(const StrategyContext& context, const Plan& plan);

}  // namespace keyhole::strategies
