// What Keyhole makes of each adapter, and how it finds that out.

#include <set>

#include <nlohmann/json.hpp>

#include "adapters/adapter.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "keyhole/rpcrdma/fabric/verbs/probe_record.hpp"

namespace keyhole::test {
namespace {

using Names = std::set<std::string>;

struct Expectation {
  std::string profile;
  Names window_strategies;
  std::string for_known_memory;  // what `auto` takes for 1 MiB

  friend std::ostream& operator<<(std::ostream& out, const Expectation& expectation) {
    return out << expectation.profile;
  }
};

transport::RequesterOptions strict_options() {
  return {.fabric = fabric::Kind::verbs, .always_chunk = true, .poll = Duration::zero()};
}

Capabilities found_on(const Fabric& fabric) { return Connected(fabric).domain().capabilities(); }

class EachAdapter : public testing::TestWithParam<Expectation> {
 protected:
  Adapter adapter{GetParam().profile};
};

// The table in docs/adapters.md.
INSTANTIATE_TEST_SUITE_P(Profiles, EachAdapter,
                         testing::Values(Expectation{"mlx5", {"frwr", "mw", "mw-async"}, "frwr"},
                                         Expectation{"mlx4", {"frwr", "mw", "mw-async"}, "frwr"},
                                         Expectation{"bnxt_re-44", {}, "physical"},
                                         Expectation{"bnxt_re-47", {}, "physical"},
                                         Expectation{"irdma-roce", {"mw", "mw-async"}, "mw"},
                                         Expectation{"irdma-iwarp", {"mw", "mw-async"}, "mw"},
                                         Expectation{"cxgb4", {}, "physical"},
                                         Expectation{"erdma-44", {}, "physical"}),
                         by_parameter);

TEST_P(EachAdapter, OffersTheStrategiesThatWorkWhateverItAdvertises) {
  const Capabilities device = found_on(Adapter::fabric());
  Names offered;
  for (const StrategyType* type : strategy_types()) {
    if (type->profile(device, {})) offered.insert(type->name);
  }
  Names expected = GetParam().window_strategies;
  expected.insert({"bounce", "physical", "fmr", "allphysical"});
  EXPECT_EQ(offered, expected);
}

TEST_P(EachAdapter, TheDefaultsAreStrictAndWorkWithinTheUsualMemlockLimit) {
  const PinLimit budget(8 * MiB);
  fake::set_memlock_limit(8 * MiB);
  EchoRig rig(Adapter::remote_fabric(), strict_options());
  const Pages pages(2 * MiB);
  const RegisteredMemory known(rig.memory, pages.bytes());
  // The second time round, the memory counts as reused.
  for (std::uint64_t round = 0; round < 3; ++round) {
    for (const std::size_t size : {std::size_t{1}, 4 * KiB, 256 * KiB}) {
      std::ranges::copy(pattern(size, round), pages.bytes().begin());
      EchoCall call({pages.bytes().first(size)}, {pages.bytes().subspan(MiB, size)});
      ASSERT_TRUE(rig.echo(call));
      ASSERT_TRUE(rig.echo(size));
    }
  }
  EXPECT_TRUE(echo_together(rig, 64, 40 * KiB));

  const rpc::ConnectionInfo::Rdma info = rig.info();
  EXPECT_EQ(info.profile.exposure.safety(), Safety::strict);
  const auto largest = std::ranges::find_if(info.routes, [](const Route& route) {
    return route.memory == MemoryKind::known && route.largest == SIZE_MAX;
  });
  ASSERT_NE(largest, info.routes.end());
  EXPECT_EQ(largest->strategy, GetParam().for_known_memory);
}

TEST(Efa, IsNamedAsUnusable) {
  const Adapter adapter("efa");
  const std::error_code error = error_of([] { found_on(Adapter::fabric()); });
  EXPECT_EQ(error, Errc::no_device) << error.message();
  EXPECT_THAT(error.message(), testing::HasSubstr("fabric=iwarp"));
}

TEST(Probe, AWindowThatLeaksIsNotReliedOn) {
  const Adapter adapter(
      "mlx5", [](nlohmann::json& device) { device["features"]["window_bounds"]["works"] = false; });
  const Capabilities device = found_on(Adapter::fabric());
  EXPECT_TRUE(device.narrow_windows);
  EXPECT_FALSE(device.window_bounds);
}

TEST(Probe, RunsOnceForADeviceAndAgainAfterANewFirmware) {
  const Adapter adapter("mlx5");
  EXPECT_TRUE(found_on(Adapter::fabric()).window_bounds);
  EXPECT_EQ(fake::counts().access_errors, 5);  // as the manual says
  EXPECT_TRUE(fabric::verbs::load_probe_record(adapter.name() + ".pinned").findings);

  fake::reset_counts();
  EXPECT_TRUE(found_on(Adapter::fabric()).window_bounds);
  EXPECT_EQ(fake::counts().access_errors, 0);

  adapter.reload([](nlohmann::json& device) {
    device["firmware"] = "99.0.0";
    device["features"]["window_bounds"]["works"] = false;
  });
  EXPECT_FALSE(found_on(Adapter::fabric()).window_bounds);
}

TEST(Probe, AFailureIsReportedOnceAndIsNotWaitedForAgain) {
  const Adapter adapter("no-self-connection");
  DeviceLog log;
  transport::RequesterOptions options = strict_options();
  options.on_device_event = log.sink();
  for (int connection = 0; connection < 3; ++connection) {
    EchoRig rig(Adapter::remote_fabric(), options);
    EXPECT_TRUE(rig.echo(100 * KiB));
    EXPECT_EQ(rig.info().profile.exposure.safety(), Safety::strict);
    for (const Route& route : rig.info().routes) EXPECT_NE(route.strategy, "frwr");
  }
  EXPECT_THAT(log.lines, testing::ElementsAre(testing::HasSubstr("could not be tested")));
}

}  // namespace
}  // namespace keyhole::test
