#include <gmock/gmock.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/strategy_registry.hpp"
#include "support/data.hpp"
#include "support/matrix.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

Capabilities without_windows() { return {.device = "plain0"}; }

Capabilities with_windows(bool bounded) {
  return {
      .device = "windows0", .wide_windows = true, .narrow_windows = true, .window_bounds = bounded};
}

std::error_code refusal(const StrategyRequest& request, const Capabilities& device) {
  return error_of([&] { choose_named_strategy(request, device); });
}

TEST(StrategyChoice, EachStrategyStatesItsExposure) {
  const auto exposure = [](const char* name) {
    const Exposure stated =
        choose_named_strategy({name, Safety::none}, loop_fabric().capabilities()).profile.exposure;
    return to_string(stated.safety()) + (": " + describe(stated));
  };
  EXPECT_EQ(exposure("bounce"), "lazy: staging memory, both directions, until disconnect");
  EXPECT_EQ(exposure("physical"), "strict: exact bytes, one direction, until completion");
  EXPECT_EQ(exposure("mw"), "strict: exact bytes, one direction, until completion");
  EXPECT_EQ(exposure("mw-async"), "lazy: exact bytes, one direction, until just after completion");
  EXPECT_EQ(exposure("fmr"), "lazy: whole pages, both directions, up to 100 ms after completion");
  EXPECT_EQ(exposure("frwr"),
            "strict: exact bytes, one direction, this connection, until completion");
  EXPECT_EQ(exposure("allphysical"), "none: all memory, both directions, until disconnect");
}

TEST(StrategyChoice, UnenforcedWindowsWarnAndAreBelowAnyFloor) {
  const StrategyChoice choice = choose_named_strategy({"frwr"}, with_windows(false));
  EXPECT_EQ(choice.profile.exposure.reach, Exposure::Reach::parent_region);
  EXPECT_THAT(choice.warning, HasSubstr("does not enforce window bounds"));
  EXPECT_EQ(refusal({"frwr", Safety::strict}, with_windows(false)), Errc::unsafe);
  EXPECT_EQ(refusal({"mw", Safety::lazy}, with_windows(false)), Errc::unsafe);
  EXPECT_EQ(choose_named_strategy({"frwr"}, with_windows(true)).warning, "");
}

TEST(StrategyChoice, SafetyIsAFloor) {
  EXPECT_FALSE(refusal({"fmr"}, without_windows()));
  EXPECT_FALSE(refusal({"physical", Safety::lazy}, without_windows()));
  EXPECT_THAT(refusal({"fmr", Safety::strict}, without_windows()).message(),
              testing::EndsWith("below safety=strict; use one of: physical"));
}

TEST(StrategyChoice, AllPhysicalNeedsConsent) {
  EXPECT_THAT(refusal({"allphysical"}, without_windows()).message(), HasSubstr("add safety=none"));
  EXPECT_EQ(choose_named_strategy({"allphysical", Safety::none}, without_windows())
                .profile.exposure.reach,
            Exposure::Reach::known_memory);
}

TEST(StrategyChoice, WhatTheDeviceLacksListsWhatItHas) {
  const std::error_code error = refusal({"mw"}, without_windows());
  EXPECT_EQ(error, Errc::unsupported);
  EXPECT_EQ(error.message(),
            "plain0 cannot do registration=mw; use one of: bounce, physical, fmr, allphysical");
}

TEST(StrategyRegistry, KnowsLinuxsNamesAndTakesNewOnes) {
  EXPECT_EQ(find_strategy("frmr"), find_strategy("frwr"));
  EXPECT_EQ(find_strategy("register"), find_strategy("physical"));
  EXPECT_EQ(find_strategy("nonsense"), nullptr);

  StrategyType own = *find_strategy("physical");
  EXPECT_EQ(error_of([&] { register_strategy(own); }), Errc::invalid_option);
  own.name = "Own";
  own.aliases.clear();
  EXPECT_EQ(error_of([&] { register_strategy(own); }), Errc::invalid_option);
  own.name = "own";
  own.profile = [](const Capabilities& device, const StrategyTuning& tuning) {
    return device.device == "own0" ? find_strategy("physical")->profile(device, tuning)
                                   : std::nullopt;
  };
  register_strategy(own);
  EXPECT_EQ(choose_named_strategy({"own"}, {.device = "own0"}).name, "own");
}

}  // namespace
}  // namespace keyhole::test
