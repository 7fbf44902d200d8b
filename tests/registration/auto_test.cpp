#include <gmock/gmock.h>

#include "keyhole/registration/strategies/auto/plan.hpp"
#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

using strategies::Cost;
using strategies::Costs;

// As an adapter's are: registering is dear, and a window is cheap.
const Costs adapter_costs{Cost(30), Cost(0.05), Cost(0.1), Cost(1)};

Capabilities device_with_windows(bool bounded) {
  return {.wide_windows = true,
          .narrow_windows = true,
          .window_bounds = bounded,
          .reports_invalidation = true};
}

strategies::Plan plan_for(const Capabilities& device, const Costs& costs, Safety floor,
                          bool invalidation) {
  return strategies::make_plan(device, costs, floor, invalidation, {});
}

std::string routes_of(const strategies::Plan& plan) {
  std::string text;
  for (const Route& route : plan.routes) {
    const std::string line = describe(route);
    text += line.substr(0, line.find(" (")) + "; ";
  }
  return text;
}

TEST(AutoPlan, CopiesSmallUnknownMemoryAndBindsWindowsToTheRest) {
  const auto plan = plan_for(device_with_windows(true), adapter_costs, Safety::strict, true);
  EXPECT_EQ(routes_of(plan),
            "known memory: frwr; unknown memory up to 8 KiB: copy+frwr; unknown memory: frwr; ");
  EXPECT_TRUE(plan.profile.remote_invalidation);
}

TEST(AutoPlan, UsesPlainRegionsOnlyWithoutRemoteInvalidation) {
  const auto plan = plan_for(device_with_windows(true), adapter_costs, Safety::strict, false);
  EXPECT_THAT(routes_of(plan), testing::EndsWith("unknown memory: physical; "));
  EXPECT_FALSE(plan.profile.remote_invalidation);
}

TEST(AutoPlan, WithoutWindowBoundsKeepsExactParentsWhereThatPays) {
  const Costs costs{Cost(60), Cost(0.2), Cost(0.1), Cost(70)};
  const auto plan = plan_for(device_with_windows(false), costs, Safety::strict, true);
  EXPECT_EQ(
      routes_of(plan),
      "reused memory up to 32 KiB: physical; reused memory: exact-frwr; known memory: physical; "
      "unknown memory: physical; ");
  EXPECT_FALSE(plan.profile.remote_invalidation);
}

TEST(AutoPlan, SpendsALowerFloorOnSpeed) {
  EXPECT_EQ(routes_of(plan_for({}, adapter_costs, Safety::strict, true)),
            "known memory: physical; unknown memory: physical; ");
  EXPECT_THAT(
      routes_of(plan_for({}, adapter_costs, Safety::lazy, true)),
      testing::StartsWith(
          "reused memory: fmr; known memory up to 512 KiB: bounce; known memory: physical"));
  EXPECT_THAT(routes_of(plan_for({}, adapter_costs, Safety::none, true)),
              testing::HasSubstr("known memory: allphysical"));
}

TEST(AutoPlan, IsNeverBelowItsFloorOnAnyDevice) {
  for (unsigned features = 0; features < 32; ++features) {
    const auto has = [&](unsigned bit) { return (features >> bit & 1U) != 0; };
    const Capabilities device{.wide_windows = has(0),
                              .narrow_windows = has(1),
                              .window_bounds = has(2),
                              .address_space_region = has(3),
                              .reports_invalidation = has(4)};
    for (const Safety floor : {Safety::none, Safety::lazy, Safety::strict}) {
      const auto plan = plan_for(device, adapter_costs, floor, true);
      EXPECT_GE(plan.profile.exposure.safety(), floor);
      for (const Route& route : plan.routes)
        EXPECT_GE(route.exposure.safety(), plan.profile.exposure.safety());
    }
  }
}

// Whatever the measurements were, each of its ways is run.
class AutoRoutes : public testing::TestWithParam<Fabric> {};

TEST_P(AutoRoutes, CarryEverySizeFromEveryKindOfMemory) {
  for (const Safety floor : {Safety::strict, Safety::lazy, Safety::none}) {
    for (const bool trusts_bounds : {true, false}) {
      Capabilities device = GetParam().capabilities();
      device.window_bounds = device.window_bounds && trusts_bounds;
      device.fast_registration = device.fast_registration && trusts_bounds;
      const auto plan = plan_for(device, adapter_costs, floor, false);
      transport::RequesterOptions options = options_for(GetParam(), "physical");
      options.always_chunk = true;
      options.strategy.wrap = [&](const StrategyContext& context,
                                  const StrategyFactory& /*named*/) {
        return create_planned(context, plan);
      };
      const Pages pages(4 * MiB);
      EchoRig rig(GetParam(), options);
      const RegisteredMemory known(rig.memory, pages.bytes());

      for (const std::size_t size : {100 * std::size_t{1}, 8 * KiB, (8 * KiB) + 1, 600 * KiB}) {
        EXPECT_TRUE(rig.echo(size));
        for (std::uint64_t again = 0; again < 3; ++again) {
          const Extent source = pages.bytes().subspan(7, size);
          std::ranges::copy(pattern(size, again), source.begin());
          EchoCall call({source}, {pages.bytes().subspan(2 * MiB, size)});
          EXPECT_TRUE(rig.echo(call));
        }
      }
      const rpc::ConnectionInfo info = rig.client->current_info().value();
      for (const Route& route : info.rdma.value().routes) {
        EXPECT_GT(route.uses, 0) << describe(route);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, AutoRoutes, testing::ValuesIn(fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
