#pragma once

#include <list>
#include <optional>
#include <system_error>
#include <utility>

#include "keyhole/registration/memory_registry.hpp"
#include "keyhole/registration/region.hpp"

namespace keyhole {

/// A registration cache: long-lived memory regions over the ranges in a MemoryRegistry, each
/// registered when it is first needed.
class RegionCache : NonMovable {
  struct Entry {
    Extent range;  // empty once the range is unregistered
    Region region;
    std::size_t references = 0;
  };

 public:
  /// Keeps memory registered: through a cached region, or else by a transient region of its own.
  class Reference {
   public:
    Reference() = default;
    Reference(Reference&& other) noexcept
        : shared_(std::exchange(other.shared_, nullptr)), own_(std::move(other.own_)) {}
    ~Reference() {
      if (shared_ != nullptr && --shared_->references == 0 && shared_->range.empty())
        shared_->region = {};
    }

    const Region& region() const noexcept { return own_ ? *own_ : shared_->region; }
    bool transient() const noexcept { return shared_ == nullptr; }

   private:
    friend class RegionCache;
    Entry* shared_ = nullptr;
    std::optional<Region> own_;
  };

  /// What one region covers.
  enum class Granularity : std::uint8_t {
    known_range,   ///< the whole pool, or the whole registered range
    exact_extent,  ///< just the bytes asked for, with LRU eviction
  };

  static constexpr std::size_t most_exact_regions = 256;

  /// Long-lived regions get the rights `access`.
  RegionCache(ProtectionDomain& domain, MemoryRegistry& registry, Access access,
              Granularity grain = Granularity::known_range);

  /// Memory that is unknown, or whose range does not fit the pin budget, gets a region of exactly
  /// `extent` with the rights `transient_access`.
  Reference acquire(Extent extent, Access transient_access, std::error_code& error);

 private:
  Entry* entry_for(Extent extent);
  Entry* add_entry(Extent extent);
  bool make_room(Extent range);
  void forget(Extent range);
  void release_idle();

  ProtectionDomain& domain_;
  MemoryRegistry& registry_;
  Access access_;
  Granularity grain_;
  std::list<Entry> entries_;  // most recently used first
  MemoryRegistry::Subscription subscription_;
  IdlePins::Holder idle_pins_;
};

}  // namespace keyhole
