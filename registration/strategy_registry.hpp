#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "keyhole/registration/strategy.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

/// Makes a strategy available by name to the whole process. Throws std::system_error if a name of
/// it is taken, or is not a word in lower case. Thread-safe, as are the functions below.
void register_strategy(StrategyType type);

/// The built-in strategies in the order of Linux's modes, then those that were added.
std::vector<const StrategyType*> strategy_types();

/// By name or alias; null if there is none.
const StrategyType* find_strategy(std::string_view name);

/// What the user asked for.
struct StrategyRequest {
  std::string name = "auto";
  /// The lowest level allowed. If unset, "auto" keeps to strict and a named strategy has its own.
  std::optional<Safety> safety;
  StrategyTuning tuning;
  /// Whether to offer remote invalidation, where the strategy allows it for all of its rkeys.
  bool remote_invalidation = true;
  /// Not part of the API. If set, it is called in place of the factory, to observe the strategy.
  std::function<std::unique_ptr<Strategy>(const StrategyContext&, const StrategyFactory&)> wrap;
};

struct StrategyChoice {
  std::string name;
  StrategyFactory create;
  StrategyProfile profile;
  /// Set if the strategy exposes more on this device than its name suggests.
  std::string warning;
};

/// Throws std::system_error, naming the alternatives, rather than choose anything less safe.
/// For "auto" it may first measure what registration costs in `domain`.
StrategyChoice choose_strategy(const StrategyRequest& request, ProtectionDomain& domain);
/// The same for a strategy that is named, which depends on nothing but capabilities.
StrategyChoice choose_named_strategy(const StrategyRequest& request, const Capabilities& device);

}  // namespace keyhole

#pragma GCC visibility pop
