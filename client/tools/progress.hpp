#pragma once

#include <cstdint>

#include "keyhole/registration/clock.hpp"

namespace keyhole::tools {

/// A line on standard error, if that is a terminal, for a copy that takes a while.
class ProgressBar : NonMovable {
 public:
  explicit ProgressBar(Clock& clock);
  ~ProgressBar() { erase(); }

  /// A tree's total grows as it is walked.
  void expect(std::uint64_t bytes) noexcept { total_ += bytes; }
  void advance(std::uint64_t bytes) noexcept { done_ += bytes; }
  /// Clears the bar until it is next drawn, so that a message can be printed.
  void erase();

 private:
  void draw();

  Clock& clock_;
  TimePoint start_;
  Timer timer_;
  std::uint64_t total_ = 0;
  std::uint64_t done_ = 0;
  bool drawn_ = false;
};

}  // namespace keyhole::tools
