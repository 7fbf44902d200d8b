#pragma once

#include "keyhole/client/net/path_load.hpp"
#include "keyhole/client/statistics.hpp"

namespace keyhole::client {

/// Of the work that all of them have done, from 0 to 1.
inline double share_of(const PathStatistics& path, std::span<const PathStatistics> all) noexcept {
  const auto work = [](const PathStatistics& one) {
    return static_cast<double>(one.bytes + (one.calls * PathLoad::work_of(0)));
  };
  double total = 0;
  for (const PathStatistics& one : all) total += work(one);
  return total > 0 ? work(path) / total : 0;
}

}  // namespace keyhole::client
