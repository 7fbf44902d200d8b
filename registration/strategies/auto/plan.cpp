#include "keyhole/registration/strategies/auto/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>

#include <fmt/format.h>

#include "keyhole/registration/strategies/auto/copied.hpp"
#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/strategies/windowed.hpp"

namespace keyhole::strategies {
namespace {

using enum MemoryKind;

constexpr std::size_t smallest_class = 512;
constexpr std::size_t largest_class = MiB;

// The steps that a candidate takes for one I/O. A StepsFunction returns nothing if it cannot take
// the I/O.
struct Steps {
  bool registers = false;
  bool binds = false;
  bool copies = false;
};
using StepsFunction = std::optional<Steps> (*)(MemoryKind, std::size_t size);

struct Candidate {
  Plan::Way way;
  StrategyProfile profile;
  StepsFunction recipe;
};

struct CostedCandidate {
  const Candidate* candidate;
  Cost cost;
};

std::optional<Steps> per_io(MemoryKind /*memory*/, std::size_t /*size*/) {
  return Steps{.registers = true};
}
std::optional<Steps> window(MemoryKind memory, std::size_t /*size*/) {
  return Steps{.registers = memory == unknown, .binds = true};
}
std::optional<Steps> window_over_copy(MemoryKind memory, std::size_t size) {
  if (memory != unknown || size > largest_copy) return std::nullopt;
  return Steps{.binds = true, .copies = true};
}
std::optional<Steps> window_over_kept_region(MemoryKind memory, std::size_t /*size*/) {
  return memory == reused ? std::optional(Steps{.binds = true}) : std::nullopt;
}
std::optional<Steps> kept_open(MemoryKind memory, std::size_t /*size*/) {
  return memory == reused ? std::optional(Steps{}) : std::nullopt;
}
std::optional<Steps> staged(MemoryKind /*memory*/, std::size_t /*size*/) {
  return Steps{.copies = true};
}
std::optional<Steps> always_open(MemoryKind memory, std::size_t /*size*/) {
  return Steps{.registers = memory == unknown};
}

// Safest first, which is how ties are broken.
std::vector<Candidate> candidates_on(const Capabilities& device, const StrategyTuning& tuning) {
  std::vector<Candidate> all;
  const auto add = [&](const StrategyType& type, StepsFunction recipe) {
    const std::optional<StrategyProfile> profile = type.profile(device, tuning);
    if (profile) all.push_back({{type.name, type.create}, *profile, recipe});
  };

  const StrategyType windows = frwr().profile(device, tuning) ? frwr() : mw();
  const WindowType type = device.narrow_windows ? WindowType::narrow : WindowType::wide;
  std::optional<StrategyProfile> profile = windows.profile(device, tuning);
  if (profile && profile->exposure.safety() == Safety::strict) {
    add(windows, window);
    const auto create = [inner = windows.create](const StrategyContext& context) {
      return create_copied(context, inner(context));
    };
    all.push_back({{"copy+" + windows.name, create}, *profile, window_over_copy});
  } else if (profile) {
    // This device checks only the parent region's bounds, so a strict window needs an exact parent.
    profile->exposure.reach = Exposure::Reach::exact_bytes;
    const auto create = [type](const StrategyContext& context) {
      return create_exactly_windowed(context, type);
    };
    all.push_back({{"exact-" + windows.name, create}, *profile, window_over_kept_region});
  }
  add(physical(), per_io);
  add(fmr(), kept_open);
  add(bounce(), staged);
  add(allphysical(), always_open);
  return all;
}

// Cheapest first.
std::vector<CostedCandidate> offers_for(const std::vector<Candidate>& candidates,
                                        const Costs& costs, MemoryKind memory, std::size_t size) {
  const double kib = static_cast<double>(size) / KiB;
  std::vector<CostedCandidate> offers;
  for (const Candidate& candidate : candidates) {
    const std::optional<Steps> steps = candidate.recipe(memory, size);
    if (!steps) continue;
    Cost cost{};
    if (steps->registers) cost += costs.registration + (costs.registration_per_kib * kib);
    if (steps->binds) cost += costs.window;
    if (steps->copies) cost += costs.copy_per_kib * kib;
    offers.push_back({&candidate, cost});
  }
  // A smaller difference in cost is noise, and not worth giving up the safer strategy for.
  constexpr Cost resolution(0.2);
  std::ranges::stable_sort(offers, {}, [&](const CostedCandidate& offer) {
    return std::floor(offer.cost / resolution);
  });
  return offers;
}

std::string reason_for(const std::vector<CostedCandidate>& offers, std::size_t size, Safety floor,
                       bool invalidatable) {
  if (offers.size() == 1) {
    return fmt::format("nothing else here meets safety={}{}", to_string(floor),
                       invalidatable ? " and allows remote invalidation" : "");
  }
  return fmt::format("{:.2f} us for {:g} KiB, against {:.2f} us by {}", offers[0].cost.count(),
                     static_cast<double>(size) / KiB, offers[1].cost.count(),
                     offers[1].candidate->way.name);
}

void use(Plan& plan, const Candidate& candidate) {
  if (std::ranges::count(plan.ways, candidate.way.name, &Plan::Way::name) != 0) return;
  const auto danger = [](const Exposure& exposure) {
    // Exposing the caller's own pages is worse than exposing copies.
    return std::tuple(-static_cast<int>(exposure.safety()),
                      exposure.reach != Exposure::Reach::staging, exposure.reach);
  };
  StrategyProfile& whole = plan.profile;
  Exposure worse = candidate.profile.exposure;
  Exposure other = plan.ways.empty() ? worse : whole.exposure;
  if (danger(other) > danger(worse)) std::swap(worse, other);
  worse.both_directions = worse.both_directions || other.both_directions;
  worse.linger = std::max(worse.linger, other.linger);
  worse.scope = std::max(worse.scope, other.scope);
  whole.exposure = worse;
  whole.mechanism += (plan.ways.empty() ? "for each I/O, one of: " : ", ") + candidate.way.name;
  whole.page_lists = whole.page_lists && candidate.profile.page_lists;
  plan.ways.push_back(candidate.way);
}

// Telling reused memory from other known memory takes time, so it is done only where it matters.
void drop_needless_routes(std::vector<Route>& routes) {
  const auto second = std::ranges::find(routes, known, &Route::memory);
  const auto third = std::ranges::find(routes, unknown, &Route::memory);
  const auto alike = [](const Route& a, const Route& b) {
    return a.largest == b.largest && a.strategy == b.strategy;
  };
  if (std::equal(routes.begin(), second, second, third, alike))
    routes.erase(routes.begin(), second);
}

}  // namespace

std::vector<StrategyType> strict_ways(const Capabilities& device) {
  std::vector<StrategyType> types;
  for (const Candidate& candidate : candidates_on(device, {})) {
    if (candidate.profile.exposure.safety() != Safety::strict) continue;
    const auto profile = [known = candidate.profile](const Capabilities&, const StrategyTuning&) {
      return known;
    };
    types.push_back(
        {.name = candidate.way.name, .profile = profile, .create = candidate.way.create});
  }
  return types;
}

Plan make_plan(const Capabilities& device, const Costs& costs, Safety floor,
               bool remote_invalidation, const StrategyTuning& tuning) {
  std::vector<Candidate> candidates = candidates_on(device, tuning);
  std::erase_if(candidates,
                [&](const Candidate& one) { return one.profile.exposure.safety() < floor; });

  // Remote invalidation is negotiated for every rkey of the connection (RFC 8797), so offering it
  // rules out the candidates that do not allow it.
  const Candidate& usual = *offers_for(candidates, costs, known, 64 * KiB).front().candidate;
  const bool invalidatable = remote_invalidation && usual.profile.remote_invalidation;
  std::erase_if(candidates, [&](const Candidate& one) {
    return invalidatable && !one.profile.remote_invalidation;
  });

  Plan plan{.profile = {.remote_invalidation = invalidatable, .page_lists = true}};
  for (const MemoryKind memory : {reused, known, unknown}) {
    for (std::size_t size = smallest_class; size <= largest_class; size *= 2) {
      const std::vector<CostedCandidate> offers = offers_for(candidates, costs, memory, size);
      const Candidate& best = *offers.front().candidate;
      if (size == smallest_class || plan.routes.back().strategy != best.way.name) {
        plan.routes.push_back({memory, size, best.way.name, best.profile.exposure});
        use(plan, best);
      }
      plan.routes.back().largest = size == largest_class ? SIZE_MAX : size;
      plan.routes.back().reason = reason_for(offers, size, floor, invalidatable);
    }
  }
  drop_needless_routes(plan.routes);
  return plan;
}

}  // namespace keyhole::strategies
