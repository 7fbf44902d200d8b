#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

namespace keyhole::bench {

/// A histogram whose size does not depend on the length of a run. It is exact to 0.5%.
class Latencies {
 public:
  void add(double microseconds) {
    ++buckets_[std::lround(std::log(std::max(microseconds, 0.001)) / step)];
    ++count_;
  }

  std::uint64_t count() const noexcept { return count_; }

  /// `fraction` is below 1.
  double quantile(double fraction) const noexcept {
    std::uint64_t so_far = 0;
    for (const auto& [bucket, count] : buckets_) {
      so_far += count;
      if (static_cast<double>(so_far) > fraction * static_cast<double>(count_))
        return std::exp(static_cast<double>(bucket) * step);
    }
    return 0;
  }

 private:
  static constexpr double step = 0.01;  // between the logarithms of neighbouring buckets

  std::map<long, std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
};

}  // namespace keyhole::bench
