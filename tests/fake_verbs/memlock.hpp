#pragma once

#include <cstddef>
#include <optional>
#include <utility>

namespace fake_verbs {

std::size_t page_bytes();

/// The kernel's account of pinned memory.
struct Memlock {
  std::optional<std::size_t> limit;  ///< in place of RLIMIT_MEMLOCK
  std::size_t pinned = 0;
};

/// Bytes on that account.
class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
  ~Charge();

  /// Returns 0, or the kernel's error.
  int add(std::size_t bytes);
  /// A ring has a power of two of bytes, and takes whole pages.
  int add_ring(std::size_t entries, std::size_t entry_bytes);

 private:
  std::size_t bytes_ = 0;
};

}  // namespace fake_verbs
