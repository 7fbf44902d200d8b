// The transport, when the fabric delays or fails its work.

#include "keyhole/rpcrdma/fabric/loop/faults.hpp"

#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

class Faults : public testing::TestWithParam<FabricAndStrategy> {};

// Fails the first work request of a chunked call, then the second, and so on until none is left.
TEST_P(Faults, AtAnyStepEndTheCallOnceAndLeaveNothingBehind) {
  using fabric::loop::Fault;
  for (const auto outcome : {Fault::Outcome::error_completion, Fault::Outcome::disconnect}) {
    int step = 0;
    for (bool injected = true; injected; ++step) {
      EchoRig rig(GetParam());
      int seen = 0;
      fabric::loop::inject_faults(rig.loop.loop(), [&](const fabric::loop::Event& /*event*/) {
        return seen++ == step ? Fault{1ms, outcome} : Fault{};
      });
      EchoCall call(9000, 9000);
      const bool echoed = rig.echo(call);
      fabric::loop::inject_faults(rig.loop.loop(), {});
      injected = seen > step;
      EXPECT_EQ(call.endings, 1);
      EXPECT_TRUE(echoed || (injected && call.error == Errc::connection_lost)) << step;
      rig.client->close();
      EXPECT_EQ(rig.counters.deregistrations, rig.counters.registrations) << step;
      EXPECT_TRUE(rig.echo(9000, 9000)) << step;
    }
    EXPECT_GT(step, 5);
  }
}

TEST_P(Faults, ADelayedInvalidationHoldsTheCallUnlessTheStrategySaysOtherwise) {
  const Pages memory(20'000);
  EchoRig rig(GetParam().fabric, [] {
    auto options = options_for(GetParam().fabric, GetParam().strategy);
    options.strategy.remote_invalidation = false;
    return options;
  }());
  const RegisteredMemory known(rig.memory, memory.bytes());
  bool held = false;
  fabric::loop::inject_faults(rig.loop.loop(), [&](const fabric::loop::Event& event) {
    held = event.key_request != nullptr &&
           event.key_request->operation == KeyRequest::Operation::invalidate;
    return fabric::loop::Fault{held ? 1h : 0h};
  });
  EchoCall call({memory.bytes().first(9000)}, {memory.bytes().last(9000)});
  rig.client->submit(call);
  ASSERT_TRUE(rig.await([&] { return held || call.endings > 0; }));
  const std::string& name = GetParam().strategy;
  EXPECT_EQ(call.endings, name == "mw" || name == "frwr" ? 0 : 1);
  rig.client->close();
}

std::vector<FabricAndStrategy> strategies_on_loop() {
  std::vector<FabricAndStrategy> all;
  for (const StrategyType* type : strategy_types()) all.push_back({loop_fabric(), type->name});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Software, Faults, testing::ValuesIn(strategies_on_loop()), by_parameter);

}  // namespace
}  // namespace keyhole::test
