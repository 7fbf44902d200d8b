#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "keyhole/rpcrdma/diagnostics/site.hpp"

namespace keyhole::diagnostics {

/// What a device may advertise and lack, or have without saying so.
enum class Feature : std::uint8_t {
  self_connection,
  window_type_1,
  window_type_2,
  window_bounds,
  send_with_invalidate,
  invalidation_report,
  shared_receive_queue,
  empty_write_key_0,
  on_demand_paging,
  implicit_on_demand_paging,
  prefetch,
  relaxed_ordering,
};

inline constexpr std::array all_features{Feature::self_connection,
                                         Feature::window_type_1,
                                         Feature::window_type_2,
                                         Feature::window_bounds,
                                         Feature::send_with_invalidate,
                                         Feature::invalidation_report,
                                         Feature::shared_receive_queue,
                                         Feature::empty_write_key_0,
                                         Feature::on_demand_paging,
                                         Feature::implicit_on_demand_paging,
                                         Feature::prefetch,
                                         Feature::relaxed_ordering};

const char* to_string(Feature feature) noexcept;

struct FeatureTrial {
  enum class Outcome : std::uint8_t {
    works,
    absent,   ///< the device turned it down, which Keyhole notices
    broken,   ///< the device accepted it, and then did something else
    untried,  ///< it takes another feature to try this one
  };

  Outcome outcome = Outcome::untried;
  std::string detail;
};

/// Tries it on connections of its own, whatever is advertised or remembered. That may provoke
/// access errors. Throws std::system_error if the process lacks the memory or descriptors to tell.
FeatureTrial try_feature(const Site& site, Feature feature);

/// Posts the empty RDMA Write that a switch of strategy and iWARP's wake-up depend on. Throws
/// CheckFailed or std::system_error.
void check_empty_write(const Site& site);

/// Whether Keyhole may use the feature on a device of which it believes `device`, so that it must
/// not be broken.
bool is_relied_on(Feature feature, const Capabilities& device);

}  // namespace keyhole::diagnostics
