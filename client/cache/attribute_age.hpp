#pragma once

#include <algorithm>

#include "keyhole/client/options.hpp"

namespace keyhole::client {

/// The attribute cache timeout of one file. As in Linux's client, it grows while the file stays
/// unchanged, from acregmin to acregmax, or from acdirmin to acdirmax.
class AttributeAge {
 public:
  explicit AttributeAge(TimePoint found) noexcept : validated_at_(found), unchanged_since_(found) {}

  /// The server has just given the attributes again.
  void revalidate(TimePoint now, bool changed) noexcept {
    validated_at_ = now;
    if (changed) unchanged_since_ = now;
  }

  void expire() noexcept { validated_at_ = {}; }

  /// From the last revalidation.
  Duration timeout(const CacheOptions& options, bool is_directory) const noexcept {
    if (!options.attributes) return {};
    const CacheOptions::Range& range = is_directory ? options.directories : options.files;
    return std::min<Duration>(std::max<Duration>(validated_at_ - unchanged_since_, range.least),
                              range.most);
  }

  TimePoint validated_at() const noexcept { return validated_at_; }

 private:
  TimePoint validated_at_;
  TimePoint unchanged_since_;
};

}  // namespace keyhole::client
