#pragma once

#include <list>
#include <system_error>
#include <vector>

#include "keyhole/registration/region.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

/// FMR-style mappings of whole pages, whose rkeys stay valid after use in case the pages recur.
/// Unlike Linux's ib_fmr_pool it has a timer, so that an idle connection leaves nothing exposed.
class FmrPool : NonMovable {
 public:
  struct Entry {
    std::vector<Extent> pages;
    Region region;
  };
  using Handle = std::list<Entry>::iterator;

  explicit FmrPool(const StrategyContext& context);

  /// `pages` must be whole pages of known memory. The handle is valid unless `error` is set.
  Handle acquire(Extents pages, std::error_code& error);

  /// Leaves the rkey valid. Once the idle mappings reach the watermark, all of them are unmapped.
  void release(Handle entry);

 private:
  Handle take_entry_to_map();
  void unmap_idle();

  ProtectionDomain& domain_;
  StrategyTuning tuning_;
  std::list<Entry> unmapped_;
  std::list<Entry> in_use_;
  std::list<Entry> idle_;  // longest idle first
  Timer linger_;
  MemoryRegistry::Subscription subscription_;
  IdlePins::Holder idle_pins_;
};

}  // namespace keyhole::strategies
