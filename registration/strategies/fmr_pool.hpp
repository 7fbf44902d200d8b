#pragma once

#include <list>
#include <system_error>
#include <vector>

#include "keyhole/registration/region.hpp"
#include "keyhole/registration/strategy.hpp"

namespace keyhole::strategies {

/// Mappings of whole pages that stay open after use, in the hope that the same pages come again.
/// Unlike Linux's ib_fmr_pool it has a timer, so that an idle connection leaves nothing open.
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

  /// Revokes nothing, unless this reaches the watermark.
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
