// mw-async: Linux's mode 3.
//
// Cost:     that of mw, without the wait.
// Exposure: that of mw, and for a moment longer: the call completes when the unbind is posted, so
//           the caller may already be using memory that the peer can still reach.

#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/strategies/windowed.hpp"

namespace keyhole::strategies {

StrategyType mw_async() {
  return {.name = "mw-async",
          .aliases = {"memwindows_async", "memwindows-async"},
          .profile =
              [](const Capabilities& device, const StrategyTuning& /*tuning*/) {
                return windowed_profile(device, WindowType::wide, Revocation::posted);
              },
          .create =
              [](const StrategyContext& context) {
                return create_windowed(context, WindowType::wide, Revocation::posted);
              }};
}

}  // namespace keyhole::strategies
