// frwr: Linux's mode 5, the only one that it still has.
//
// Cost:     a work request chained ahead of the Send. Then either the peer's reply invalidates the
//           key, or a second request does and is awaited.
// Exposure: the exact bytes, in one direction, to this connection alone, until the call completes.
//
// User-space verbs have no fast registration. There a type 2 window stands in for it, which needs a
// segment for each run, and exposes the whole parent region if the device ignores window bounds.

#include "keyhole/registration/strategies/builtin.hpp"
#include "keyhole/registration/strategies/windowed.hpp"

namespace keyhole::strategies {
namespace {

std::optional<StrategyProfile> frwr_profile(const Capabilities& device,
                                            const StrategyTuning& /*tuning*/) {
  if (!device.fast_registration) {
    return windowed_profile(device, WindowType::narrow, Revocation::awaited);
  }
  return StrategyProfile{
      .mechanism = "a fast registration of a page list per I/O",
      .exposure = {.reach = Exposure::Reach::exact_bytes, .scope = Exposure::Scope::connection},
      .remote_invalidation = device.reports_invalidation,
      .page_lists = true};
}

std::unique_ptr<Strategy> create_frwr(const StrategyContext& context) {
  return context.domain.capabilities().fast_registration
             ? create_fast_registered(context)
             : create_windowed(context, WindowType::narrow, Revocation::awaited);
}

}  // namespace

StrategyType frwr() {
  return {.name = "frwr", .aliases = {"frmr"}, .profile = frwr_profile, .create = create_frwr};
}

}  // namespace keyhole::strategies
