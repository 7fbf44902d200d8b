#pragma once

#include <algorithm>
#include <cstdint>

#include "keyhole/registration/error.hpp"

namespace keyhole::transport {

inline constexpr std::uint32_t max_credits = 1024;

/// Throws std::system_error unless a connection can be made with that many.
inline void check_credits(std::uint32_t credits) {
  if (credits < 1 || credits > max_credits)
    throw_error(Errc::invalid_option, "credits must be 1 to 1024");
}

/// How many calls a requester may have in flight: the least of what it asked for, what it was last
/// granted, and what its pin budget has been able to bear.
class Credits {
 public:
  explicit Credits(std::uint32_t requested) noexcept
      : requested_(requested), bearable_(requested) {}

  std::uint32_t requested() const noexcept { return requested_; }
  std::uint32_t in_use() const noexcept { return in_use_; }
  bool available() const noexcept { return in_use_ < std::min(granted_, bearable_); }

  void take() noexcept { ++in_use_; }

  void release() noexcept {
    --in_use_;
    if (bearable_ < requested_ && ++releases_ % recovery_interval == 0) ++bearable_;
  }

  /// A grant of zero would stop the connection for good, so it counts as one.
  void on_grant(std::uint32_t grant) noexcept { granted_ = std::clamp(grant, 1U, requested_); }

  /// The latest call ran out of pin budget, so the limit drops to the calls that did fit.
  void lower_depth() noexcept { bearable_ = std::max(in_use_, 2U) - 1; }

 private:
  static constexpr std::uint32_t recovery_interval = 64;

  std::uint32_t requested_;
  std::uint32_t granted_ = 1;  // until the first reply
  std::uint32_t bearable_;
  std::uint32_t in_use_ = 0;
  std::uint32_t releases_ = 0;
};

}  // namespace keyhole::transport
