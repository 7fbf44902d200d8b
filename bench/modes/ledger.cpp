#include "keyhole/bench/modes/ledger.hpp"

#include <algorithm>
#include <utility>

namespace keyhole::bench {

void Ledger::opened(RemoteKey key, Extents reach) { keys_[key] = {{reach.begin(), reach.end()}}; }

void Ledger::closed(RemoteKey key, TimePoint time) {
  const auto node = keys_.extract(key);
  if (node.empty() || node.mapped().users > 0 || !node.mapped().last_completion) return;
  peaks_.linger = std::max(*peaks_.linger, time - *node.mapped().last_completion);
}

void Ledger::io_started(std::span<const RemoteSlice> segments) {
  for (const RemoteSlice& segment : segments) {
    in_flight_ += segment.length;
    if (const auto key = keys_.find(segment.key); key != keys_.end()) ++key->second.users;
  }
  sample();
}

void Ledger::io_completed(std::span<const RemoteSlice> segments, TimePoint time) {
  for (const RemoteSlice& segment : segments) {
    in_flight_ -= segment.length;
    const auto key = keys_.find(segment.key);
    if (key == keys_.end()) continue;
    --key->second.users;
    key->second.last_completion = time;
  }
  sample();
}

void Ledger::pinned(std::size_t bytes) {
  pinned_ += bytes;
  peaks_.pinned_bytes = std::max(peaks_.pinned_bytes, pinned_);
}

Ledger::Peaks Ledger::peaks() const {
  Peaks peaks = peaks_;
  if (any_open()) peaks.linger.reset();
  return peaks;
}

// Bytes that several rkeys reach count once.
std::uint64_t Ledger::open_bytes() const {
  std::vector<std::pair<std::uintptr_t, std::uintptr_t>> ranges;
  for (const auto& [value, key] : keys_) {
    if (key.reach.empty()) return all_memory;
    for (const Extent extent : key.reach) {
      ranges.emplace_back(address_of(extent.data()), address_of(extent.data()) + extent.size());
    }
  }
  std::ranges::sort(ranges);
  std::uint64_t total = 0;
  std::uintptr_t counted_to = 0;
  for (const auto& [start, end] : ranges) {
    if (end > counted_to) total += end - std::max(start, std::exchange(counted_to, end));
  }
  return total;
}

void Ledger::sample() {
  const std::uint64_t open = open_bytes();
  const std::uint64_t excess = open == all_memory ? open : open - std::min(open, in_flight_);
  peaks_.excess_bytes = std::max(peaks_.excess_bytes, excess);
}

}  // namespace keyhole::bench
