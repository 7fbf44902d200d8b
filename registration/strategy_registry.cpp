#include "keyhole/registration/strategy_registry.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategies/auto/plan.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/util/immortal.hpp"

namespace keyhole {
namespace {

struct Registry {
  std::mutex mutex;
  std::deque<StrategyType> types{strategies::bounce(),     strategies::physical(),
                                 strategies::mw(),         strategies::mw_async(),
                                 strategies::fmr(),        strategies::frwr(),
                                 strategies::allphysical()};

  const StrategyType* find(std::string_view name) const {
    const auto found = std::ranges::find_if(types, [&](const StrategyType& type) {
      return type.name == name || std::ranges::count(type.aliases, name) != 0;
    });
    return found == types.end() ? nullptr : &*found;
  }
};

Registry& registry() { return immortal<Registry>(); }

std::string usable_names(const StrategyRequest& request, const Capabilities& device, Safety floor) {
  std::vector<std::string_view> names;
  for (const StrategyType* type : strategy_types()) {
    const auto profile = type->profile(device, request.tuning);
    if (profile && profile->exposure.safety() >= floor) names.push_back(type->name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

void register_strategy(StrategyType type) {
  if (type.name.empty() || type.profile == nullptr || type.create == nullptr) {
    throw_error(Errc::invalid_option, "a strategy needs a name, a profile and a way to create it");
  }
  const std::scoped_lock lock(registry().mutex);
  std::vector<std::string> names = type.aliases;
  names.push_back(type.name);
  for (const std::string& name : names) {
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
      throw_error(Errc::invalid_option,
                  fmt::format("registration= could not select a strategy named '{}'; use "
                              "lower-case letters, digits and hyphens",
                              name));
    }
    if (name == "auto" || registry().find(name) != nullptr) {
      throw_error(Errc::invalid_option, fmt::format("the strategy name '{}' is taken", name));
    }
  }
  registry().types.push_back(std::move(type));
}

std::vector<const StrategyType*> strategy_types() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<const StrategyType*> types;
  for (const StrategyType& type : registry().types) types.push_back(&type);
  return types;
}

const StrategyType* find_strategy(std::string_view name) {
  const std::scoped_lock lock(registry().mutex);
  return registry().find(name);
}

StrategyChoice choose_strategy(const StrategyRequest& request, ProtectionDomain& domain) {
  if (request.name != "auto") return choose_named_strategy(request, domain.capabilities());
  const strategies::Plan plan = strategies::make_plan(
      domain.capabilities(), strategies::measure_costs(domain),
      request.safety.value_or(Safety::strict), request.remote_invalidation, request.tuning);
  return {
      .name = "auto",
      .create = [plan](const StrategyContext& context) { return create_planned(context, plan); },
      .profile = plan.profile};
}

StrategyChoice choose_named_strategy(const StrategyRequest& request, const Capabilities& device) {
  const StrategyType* type = find_strategy(request.name);
  const auto profile = type != nullptr ? type->profile(device, request.tuning) : std::nullopt;
  if (!profile) {
    throw_error(type != nullptr ? Errc::unsupported : Errc::invalid_option,
                fmt::format("{} cannot do registration={}; use one of: {}", device.device,
                            request.name, usable_names(request, device, Safety::none)));
  }

  const Safety level = profile->exposure.safety();
  const std::string exposes = fmt::format("registration={} on {} exposes {}", type->name,
                                          device.device, describe(profile->exposure));
  if (request.safety && level < *request.safety) {
    throw_error(Errc::unsafe, fmt::format("{}, which is below safety={}; use one of: {}", exposes,
                                          to_string(*request.safety),
                                          usable_names(request, device, *request.safety)));
  }
  if (!request.safety && type->needs_consent) {
    throw_error(Errc::unsafe, exposes + "; add safety=none to accept that");
  }

  StrategyChoice choice{type->name, type->create, *profile, {}};
  if (profile->exposure.reach == Exposure::Reach::parent_region) {
    choice.warning = exposes + ", because the device does not enforce window bounds";
  }
  return choice;
}

}  // namespace keyhole
