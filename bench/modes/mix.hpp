#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "keyhole/registration/memory.hpp"

namespace keyhole::bench {

/// The sizes and directions of a workload's I/Os, and how often each occurs.
class Mix {
 public:
  static constexpr std::size_t smallest_size = 512;
  static constexpr std::size_t largest_size = MiB;
  static constexpr std::size_t most_parts = 16;
  static constexpr unsigned largest_weight = 1'000'000;

  struct Part {
    std::size_t size = 0;
    bool writes = false;
    unsigned weight = 1;  ///< its share of the I/Os, not of the bytes

    friend bool operator==(const Part&, const Part&) = default;
  };

  /// One kind of I/O.
  Mix(std::size_t size, bool writes) : parts_{{size, writes}} {}

  /// Takes "SIZE:read|write[:WEIGHT],...". Throws std::system_error with Errc::invalid_option.
  static Mix parse(std::string_view text);

  std::span<const Part> parts() const noexcept { return parts_; }
  std::size_t largest() const noexcept;
  double mean_size() const noexcept;
  double share_of(const Part& part) const noexcept;
  /// "read", "write" or "mixed".
  const char* direction() const noexcept;

  /// What the I/O with this number is. Even a short run of numbers keeps close to the weights, so
  /// the draw adds no noise to a measurement.
  const Part& part_for(std::uint32_t number) const noexcept;

  friend bool operator==(const Mix&, const Mix&) = default;

 private:
  Mix() = default;
  std::uint64_t total_weight() const noexcept;

  std::vector<Part> parts_;
};

/// As Mix::parse() takes it.
std::string to_string(const Mix& mix);

}  // namespace keyhole::bench
