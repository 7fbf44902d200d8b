#include "keyhole/registration/strategies/fmr_pool.hpp"

#include <algorithm>

#include "keyhole/registration/util/runs.hpp"

namespace keyhole::strategies {

FmrPool::FmrPool(const StrategyContext& context)
    : domain_(context.domain),
      tuning_(context.tuning),
      linger_(context.clock,
              [this] {
                if (!idle_.empty()) ++domain_.counters().timer_flushes;
                unmap_idle();
              }),
      subscription_(context.memory, [this](Extent /*range*/) { unmap_idle(); }),
      idle_pins_(context.domain.idle_pins(), [this] { unmap_idle(); }) {}

FmrPool::Handle FmrPool::acquire(Extents pages, std::error_code& error) {
  const auto cached = std::ranges::find_if(
      idle_, [&](const Entry& entry) { return std::ranges::equal(entry.pages, pages, identical); });
  if (cached != idle_.end()) {
    ++domain_.counters().mapping_reuses;
    in_use_.splice(in_use_.end(), idle_, cached);
    return cached;
  }

  const auto entry = take_entry_to_map();
  entry->pages.assign(pages.begin(), pages.end());
  entry->region = Region(domain_, pages, Access::remote_read | Access::remote_write, error);
  if (error) unmapped_.splice(unmapped_.end(), in_use_, entry);
  return entry;
}

void FmrPool::release(Handle entry) {
  idle_.splice(idle_.end(), in_use_, entry);
  if (idle_.size() >= tuning_.fmr_watermark) {
    ++domain_.counters().watermark_flushes;
    unmap_idle();
  } else if (!linger_.running()) {
    linger_.expire_after(tuning_.fmr_linger);
  }
}

FmrPool::Handle FmrPool::take_entry_to_map() {
  const bool remap = !idle_.empty() && idle_.size() + in_use_.size() >= tuning_.fmr_pool_size;
  if (remap) {
    ++domain_.counters().remaps;
    idle_.front().region = {};
  } else if (unmapped_.empty()) {
    unmapped_.emplace_back();
  }
  std::list<Entry>& source = remap ? idle_ : unmapped_;
  in_use_.splice(in_use_.end(), source, source.begin());
  return std::prev(in_use_.end());
}

void FmrPool::unmap_idle() {
  for (Entry& entry : idle_) entry.region = {};
  unmapped_.splice(unmapped_.end(), idle_);
  linger_.cancel();
}

}  // namespace keyhole::strategies
