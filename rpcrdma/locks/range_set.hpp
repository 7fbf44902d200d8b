#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "keyhole/rpcrdma/range_lock.hpp"

namespace keyhole {

/// One owner's locks on one file, split and merged as by POSIX.
class RangeSet {
 public:
  friend bool operator==(const RangeSet&, const RangeSet&) = default;

  /// In rising order. They do not overlap.
  const std::vector<RangeLock>& locks() const noexcept { return locks_; }

  bool empty() const noexcept { return locks_.empty(); }

  /// Null if there is none.
  const RangeLock* conflict_with(const RangeLock& wanted) const noexcept {
    auto held = std::ranges::lower_bound(locks_, wanted.range.first, {},
                                         [](const RangeLock& one) { return one.range.last; });
    for (; held != locks_.end() && held->range.overlaps(wanted.range); ++held) {
      if (held->conflicts_with(wanted)) return &*held;
    }
    return nullptr;
  }

  /// The set in which `range` has that mode, or is unlocked.
  RangeSet with(ByteRange range, std::optional<LockMode> mode) const {
    RangeSet changed;
    for (const auto& [held, held_mode] : locks_) {
      if (held.first < range.first)
        changed.append({{held.first, std::min(held.last, range.first - 1)}, held_mode});
    }
    if (mode) changed.append({range, *mode});
    for (const auto& [held, held_mode] : locks_) {
      if (held.last > range.last)
        changed.append({{std::max(held.first, range.last + 1), held.last}, held_mode});
    }
    return changed;
  }

  /// The parts of `range` that are not locked.
  std::vector<ByteRange> gaps_in(ByteRange range) const {
    RangeSet rest = RangeSet().with(range, LockMode::shared);
    for (const RangeLock& held : locks_) rest = rest.with(held.range, std::nullopt);
    std::vector<ByteRange> gaps;
    gaps.reserve(rest.locks_.size());
    for (const RangeLock& gap : rest.locks_) gaps.push_back(gap.range);
    return gaps;
  }

  bool covers(ByteRange range) const { return gaps_in(range).empty(); }

 private:
  void append(const RangeLock& next) {
    if (!locks_.empty() && locks_.back().mode == next.mode &&
        locks_.back().range.last + 1 == next.range.first) {
      locks_.back().range.last = next.range.last;
    } else {
      locks_.push_back(next);
    }
  }

  std::vector<RangeLock> locks_;
};

}  // namespace keyhole
