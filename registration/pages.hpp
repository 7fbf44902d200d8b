#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "keyhole/registration/memory.hpp"

#pragma GCC visibility push(default)

namespace keyhole {

enum class HugePages : std::uint8_t {
  off,
  preferred,  ///< reserved huge pages if there are any, else transparent ones
  required,   ///< reserved huge pages, or an error
};

/// An anonymous mapping. Its pages are zero, and cost nothing until touched or pinned.
class Pages {
 public:
  enum class Backing : std::uint8_t { small, transparent_huge, reserved_huge };

  Pages() = default;
  /// Rounds `size` up to whole pages. Throws std::system_error on failure.
  explicit Pages(std::size_t size, HugePages huge_pages = HugePages::off);
  Pages(Pages&& other) noexcept
      : bytes_(std::exchange(other.bytes_, {})), backing_(other.backing_) {}
  Pages& operator=(Pages other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(backing_, other.backing_);
    return *this;
  }
  ~Pages();

  /// Frees the physical pages, which then read as zero. They must not be pinned.
  void discard() const noexcept;

  Extent bytes() const noexcept { return bytes_; }
  Backing backing() const noexcept { return backing_; }

 private:
  Extent bytes_;
  Backing backing_ = Backing::small;
};

}  // namespace keyhole

#pragma GCC visibility pop
