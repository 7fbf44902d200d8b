#pragma once

#include <stdexcept>

namespace keyhole::diagnostics {

/// A check ran, and saw something wrong. Unlike an error's text, its own quotes nothing of a
/// peer's.
class CheckFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace keyhole::diagnostics
