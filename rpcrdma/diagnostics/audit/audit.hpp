#pragma once

#include <array>
#include <string>
#include <vector>

#include "keyhole/registration/strategy.hpp"
#include "keyhole/rpcrdma/diagnostics/site.hpp"

/// A self-test of the local device: a responder in this process tries accesses that the rkeys it is
/// given should not allow, on memory that the audit owns.
namespace keyhole::diagnostics {

enum class Attempt : std::uint8_t {
  in_bounds,
  after_completion,
  after_timeout,
  neighbour_bytes,
  wrong_direction,
  other_connection,
  unrelated_memory,
  other_server,  ///< apart from the others, since it tries the client and not a strategy's claim
};

inline constexpr std::array all_attempts{Attempt::in_bounds,       Attempt::after_completion,
                                         Attempt::after_timeout,   Attempt::neighbour_bytes,
                                         Attempt::wrong_direction, Attempt::other_connection,
                                         Attempt::unrelated_memory};

enum class Verdict : std::uint8_t { open, closed, inconclusive };

const char* to_string(Attempt attempt) noexcept;
const char* to_string(Verdict verdict) noexcept;

struct Finding {
  std::string strategy;
  Attempt attempt = Attempt::in_bounds;
  Verdict claimed = Verdict::closed;
  Verdict observed = Verdict::inconclusive;
  std::string obstacle;  ///< why it is inconclusive

  /// Being safer than claimed passes, unless the strategy does not work at all.
  bool passes() const noexcept {
    return observed == claimed || (observed == Verdict::closed && attempt != Attempt::in_bounds);
  }
};

/// Makes every attempt on one strategy, which `device` must support.
std::vector<Finding> audit(const Site& site, const Capabilities& device,
                           const StrategyType& strategy);
/// Has a second server of the same client use the rkey that the first was given.
Finding audit_other_server(const Site& site, const StrategyType& strategy);

}  // namespace keyhole::diagnostics
