// The server stalls, the call times out, its memory is reused, and the server goes on.

#include "keyhole/registration/error.hpp"
#include "support/echo_rig.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

// Each end has a loop of its own, so that the test can stop one. `loop` cannot do that, and is
// simulated.
class Fence : public testing::TestWithParam<FabricAndStrategy> {
 protected:
  Fence() {
    dispatcher.add(echo_procedure.program, echo_procedure.version, service);
    rig.connect(server.listen(GetParam().fabric.kind, GetParam().fabric.address),
                options_for(GetParam().fabric, GetParam().strategy));
  }

  bool run_both_until(const std::function<bool()>& done) {
    const TimePoint end = std::chrono::steady_clock::now() + patience;
    while (!done() && std::chrono::steady_clock::now() < end) {
      rig.loop.poll();
      server_loop.poll();
    }
    return done();
  }

  void stall_after(const std::function<bool()>& reached, Extent memory) {
    const Bytes old = pattern(memory.size() / 2);
    std::ranges::copy(old, memory.begin());
    EchoCall first(1);
    EchoCall call({memory.first(old.size())}, {memory.subspan(old.size())});
    rig.client->set_recovery({});
    rig.client->submit(first);
    ASSERT_TRUE(run_both_until([&] { return first.endings > 0; }));

    service.holding = true;
    rig.client->set_recovery({.patience = 300ms});
    rig.client->submit(call);
    ASSERT_TRUE(run_both_until([&] { return reached() || call.endings > 0; }));
    ASSERT_TRUE(rig.await(call));
    EXPECT_EQ(call.error, std::errc::timed_out);

    const Bytes fresh = pattern(memory.size(), 2);
    std::ranges::copy(fresh, memory.begin());
    ASSERT_TRUE(run_both_until([&] {
      for (rpc::ServerCall* held : service.held) {
        xdr::Reader in = held->arguments();
        in.opaque();
        EXPECT_TRUE(same_bytes(in.opaque(), old));
      }
      service.answer_all();
      return server.connection_count() == 0;
    }));
    service.holding = false;
    EXPECT_TRUE(same_bytes(memory, fresh));
  }

  io::OwnedLoop server_loop;
  EchoService service;
  rpc::Dispatcher dispatcher;
  transport::RdmaServer server{server_loop.loop(), dispatcher, {.poll = Duration::zero()}};
  ClientRig rig;
};

TEST_P(Fence, NewContentsAreNeitherReadNorOverwritten) {
  const Pages known(MiB);
  const RegisteredMemory registered(rig.memory, known.bytes());
  Bytes unknown(MiB);
  for (const Extent memory : {known.bytes(), Extent(unknown)}) {
    stall_after([] { return true; }, memory);  // it has yet to see the call
    stall_after(
        [&, calls = server.counters().calls + 2] { return server.counters().calls == calls; },
        memory);                                                 // it is reading
    stall_after([&] { return !service.held.empty(); }, memory);  // it has yet to write
  }
}

std::vector<FabricAndStrategy> on_real_fabrics() {
  std::vector<FabricAndStrategy> all = fabrics_and_strategies_with_auto();
  std::erase_if(
      all, [](const FabricAndStrategy& pair) { return pair.fabric.kind == fabric::Kind::loop; });
  return all;
}

INSTANTIATE_TEST_SUITE_P(All, Fence, testing::ValuesIn(on_real_fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
