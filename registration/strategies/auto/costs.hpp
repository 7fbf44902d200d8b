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

/// Times regions over memory of its own, which they do not open to the peer. It blocks for a dozen
/// registrations, the first time that it sees a device with this pinning.
Costs measure_costs(ProtectionDomain& domain);

}  // namespace keyhole::strategies
