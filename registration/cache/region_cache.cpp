#include "keyhole/registration/cache/region_cache.hpp"

#include <algorithm>

#include "keyhole/registration/util/runs.hpp"

namespace keyhole {

RegionCache::RegionCache(ProtectionDomain& domain, MemoryRegistry& registry, Access access,
                         Granularity grain)
    : domain_(domain),
      registry_(registry),
      access_(access),
      grain_(grain),
      subscription_(registry, [this](Extent range) { forget(range); }),
      idle_pins_(domain.idle_pins(), [this] { release_idle(); }) {}

RegionCache::Reference RegionCache::acquire(Extent extent, Access transient_access,
                                            std::error_code& error) {
  Reference reference;
  reference.shared_ = entry_for(extent);
  if (reference.shared_ != nullptr) {
    ++reference.shared_->references;
  } else {
    reference.own_.emplace(domain_, Extents(&extent, 1), transient_access, error);
    if (!error) ++domain_.counters().transient_registrations;
  }
  return reference;
}

inline RegionCache::Entry* RegionCache::entry_for(Extent extent) {
  const bool exact = grain_ == Granularity::exact_extent;
  const auto cached = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return exact ? identical(entry.range, extent) : contains(entry.range, extent);
  });
  if (cached != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, cached);
    return &*cached;
  }
  return add_entry(extent);
}

RegionCache::Entry* RegionCache::add_entry(Extent extent) {
  std::optional<Extent> range = registry_.find(extent);
  if (range && grain_ == Granularity::exact_extent) range = extent;
  if (!range || !make_room(*range)) return nullptr;

  std::error_code error;
  Region region(domain_, Extents(&*range, 1), access_, error);
  if (error) return nullptr;
  return &entries_.emplace_front(Entry{.range = *range, .region = std::move(region)});
}

bool RegionCache::make_room(Extent range) {
  if (grain_ == Granularity::exact_extent && entries_.size() >= most_exact_regions) {
    if (entries_.back().references != 0) return false;
    entries_.pop_back();
  }
  // Nothing is evicted for the pin budget: the next I/O, on other memory, would evict this in turn.
  return domain_.pinning() != Pinning::pinned ||
         whole_pages(range).size() <= pin_budget::available();
}

void RegionCache::forget(Extent range) {
  for (Entry& entry : entries_) {
    if (contains(range, entry.range)) entry.range = {};
  }
  entries_.remove_if(
      [](const Entry& entry) { return entry.references == 0 && entry.range.empty(); });
}

void RegionCache::release_idle() {
  entries_.remove_if([](const Entry& entry) { return entry.references == 0; });
}

}  // namespace keyhole
