#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "keyhole/registration/clock.hpp"
#include "keyhole/registration/keys.hpp"

namespace keyhole::bench {

/// Works out exposure from when each of one connection's rkeys becomes valid and invalid.
class Ledger {
 public:
  static constexpr std::uint64_t all_memory = UINT64_MAX;

  struct Peaks {
    /// The most that was exposed to the peer at one time, less the bytes of the I/O then in flight.
    std::uint64_t excess_bytes = 0;
    /// From the completion of an rkey's last I/O to its invalidation. Unset if one is still valid.
    std::optional<Duration> linger = Duration::zero();
    std::uint64_t pinned_bytes = 0;
  };

  /// No extents means all memory.
  void opened(RemoteKey key, Extents reach);
  void closed(RemoteKey key, TimePoint time);
  void io_started(std::span<const RemoteSlice> segments);
  void io_completed(std::span<const RemoteSlice> segments, TimePoint time);
  void pinned(std::size_t bytes);
  void unpinned(std::size_t bytes) { pinned_ -= bytes; }

  /// Leaves what has happened so far out of the peaks.
  void restart() { peaks_ = {.pinned_bytes = pinned_}; }
  bool any_open() const noexcept { return !keys_.empty(); }
  Peaks peaks() const;

 private:
  struct Key {
    std::vector<Extent> reach;
    std::size_t users = 0;
    std::optional<TimePoint> last_completion;
  };

  std::uint64_t open_bytes() const;
  void sample();

  std::map<RemoteKey, Key> keys_;
  std::uint64_t in_flight_ = 0;
  std::uint64_t pinned_ = 0;
  Peaks peaks_;
};

}  // namespace keyhole::bench
