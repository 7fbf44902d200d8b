#pragma once

#include <chrono>

#include "keyhole/registration/domain.hpp"

namespace keyhole::strategies {

using Cost = std::chrono::duration<double, std::micro>;

/// What the steps of each strategy take on one device.
struct Costs {
  Cost registration{};  ///< making a region and destroying it, however small
  Cost registration_per_kib{};
  Cost copy_per_kib{};
  Cost window{};  ///< binding one and invalidating it
};

/// Times the registration of scratch memory, with no remote rights. The first call for a device and
/// a pinning mode blocks for a dozen registrations.
Costs measure_costs(ProtectionDomain& domain);

}  // namespace keyhole::strategies
