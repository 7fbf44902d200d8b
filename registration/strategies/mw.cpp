// mw: Linux's mode 2.
//
// Cost:     two work requests for each run, and a wait for the last unbind.
// Exposure: the exact bytes, in one direction, until the call completes. On a device that does not
//           enforce window bounds, the whole parent region for that time.

#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/strategies/windowed.hpp"

namespace keyhole::strategies {

StrategyType mw() {
  return {.name = "mw",
          .aliases = {"memwindows"},
          .profile =
              [](const Capabilities& device, const StrategyTuning& /*tuning*/) {
                return windowed_profile(device, WindowType::wide, Revocation::awaited);
              },
          .create =
              [](const StrategyContext& context) {
                return create_windowed(context, WindowType::wide, Revocation::awaited);
              }};
}

}  // namespace keyhole::strategies
