// auto: maps each chunk with the strategy that the plan gives for its size and kind of memory.

#include <algorithm>
#include <array>

#include "keyhole/registration/cache/region_cache.hpp"
#include "keyhole/registration/strategies/auto/plan.hpp"
#include "keyhole/registration/util/runs.hpp"

namespace keyhole::strategies {
namespace {

// Remembers recent extents in a hash table. A collision only makes an extent look new again.
class ReuseDetector {
 public:
  /// Notes `extent`, and returns whether it is recent enough to be still in a RegionCache.
  bool repeats(Extent extent) {
    if (slots_.empty()) slots_.resize(16 * RegionCache::most_exact_regions);
    const Slot last = std::exchange(slots_[hash_of(extent) % slots_.size()], {extent, ++count_});
    return identical(last.extent, extent) && count_ - last.count < RegionCache::most_exact_regions;
  }

 private:
  struct Slot {
    Extent extent;
    std::uint64_t count = 0;
  };

  std::vector<Slot> slots_;
  std::uint64_t count_ = 0;
};

class Planned final : public Strategy {
 public:
  Planned(const StrategyContext& context, const Plan& plan)
      : memory_(context.memory), routes_(plan.routes) {
    for (const Plan::Way& way : plan.ways) ways_.push_back(way.create(context));
    for (const Route& route : routes_) {
      const auto way = std::ranges::find(plan.ways, route.strategy, &Plan::Way::name);
      way_of_route_.push_back(ways_[static_cast<std::size_t>(way - plan.ways.begin())].get());
    }
  }

  Mapping* map(const MapRequest& request, std::error_code& error) override {
    const MemoryKind memory = kind_of(request.runs);
    const std::size_t size = total_size(request.runs);
    std::size_t index = 0;
    while (routes_[index].memory != memory || routes_[index].largest < size) ++index;
    Mapping* mapping = way_of_route_[index]->map(request, error);
    if (mapping != nullptr) ++routes_[index].uses;
    return mapping;
  }

  std::vector<Route> routes() const override { return routes_; }

 private:
  MemoryKind kind_of(Extents runs) {
    const auto known = [&](Extent run) { return memory_.find(run).has_value(); };
    if (!std::ranges::all_of(runs, known)) return MemoryKind::unknown;
    const bool matters = routes_.front().memory == MemoryKind::reused && runs.size() == 1;
    return matters && reuse_.repeats(runs.front()) ? MemoryKind::reused : MemoryKind::known;
  }

  MemoryRegistry& memory_;
  std::vector<Route> routes_;
  std::vector<std::unique_ptr<Strategy>> ways_;
  std::vector<Strategy*> way_of_route_;
  ReuseDetector reuse_;
};

}  // namespace

std::unique_ptr<Strategy> create_planned(const StrategyContext& context, const Plan& plan) {
  return std::make_unique<Planned>(context, plan);
}

}  // namespace keyhole::strategies
