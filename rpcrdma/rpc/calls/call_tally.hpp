#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "keyhole/registration/clock.hpp"

namespace keyhole::rpc {

/// How the calls of one procedure have fared.
struct CallTally {
  /// The upper bounds of the latency histogram's buckets. One more takes all that is slower.
  static constexpr auto bounds =
      std::to_array<std::chrono::microseconds::rep>({10, 25, 50, 100, 250, 500, 1'000, 2'500, 5'000,
                                                     10'000, 25'000, 100'000, 500'000, 2'500'000});

  void add_latency(Duration latency) noexcept {
    total_latency += latency;
    std::size_t bucket = 0;
    while (bucket < bounds.size() && latency > std::chrono::microseconds(bounds[bucket])) ++bucket;
    ++buckets[bucket];
  }

  CallTally& operator+=(const CallTally& more) noexcept {
    calls += more.calls;
    errors += more.errors;
    bytes += more.bytes;
    total_latency += more.total_latency;
    std::ranges::transform(buckets, more.buckets, buckets.begin(), std::plus());
    return *this;
  }

  std::uint64_t calls = 0;
  std::uint64_t errors = 0;
  std::uint64_t bytes = 0;  ///< of file data
  Duration total_latency{};
  std::array<std::uint64_t, bounds.size() + 1> buckets{};
};

}  // namespace keyhole::rpc
