// Several loops and several connections, on each fabric.

#include <list>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "server/fixture.hpp"
#include "server/tap.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

io::Task<> round_trip(client::Session& session, std::uint64_t seed) {
  co_await session.mount();
  const File root = co_await session.open("", FollowLink::yes);
  const File file = co_await session.create(root, std::to_string(seed), 0644);
  Bytes data = pattern(100'000, seed);
  Bytes back(data.size());
  co_await session.write(file, 0, Extent(data), Durability::unstable);
  co_await session.read(file, 0, Extent(back));
  EXPECT_TRUE(same_bytes(back, data));
}

io::Task<> all_at_once(std::list<client::Session>& sessions, std::uint64_t& seed) {
  io::TaskGroup group(sessions.size());
  for (client::Session& session : sessions) co_await group.spawn(round_trip(session, ++seed));
  co_await group.join();
}

class Loops : public testing::TestWithParam<Fabric> {
 protected:
  // In pieces that fill every credit.
  void run_clients(std::size_t count) {
    sessions.clear();
    while (sessions.size() < count)
      sessions.emplace_back(served.loop.loop(), served.url("rsize=2K,wsize=2K,poll=0"));
    served.run(all_at_once(sessions, seed));
  }

  Served served{GetParam()};
  std::list<client::Session> sessions;
  std::uint64_t seed = 0;
};

TEST_P(Loops, ShareOutTheConnectionsAndOnVerbsTheirReceives) {
  served.config.threads = 3;
  served.config.rdma_port = 0;
  served.restart();
  run_clients(6);
  const fabric::Kind kind = GetParam().kind;
  const ServerStatistics statistics = served.server->statistics();
  EXPECT_EQ(statistics.loops.front().connections, kind == fabric::Kind::loop ? 6 : 2);
  for (const ServerStatistics::Loop& loop : statistics.loops) {
    EXPECT_EQ(loop.bytes_read, loop.connections * 100'000);
    EXPECT_EQ(loop.rdma.shared_receives, kind == fabric::Kind::verbs ? loop.rdma.calls : 0);
  }
}

TEST_P(Loops, OutliveMoreConnectionsThanOneSharedQueueTakes) {
  client::Session lasting(served.loop.loop(), served.url());
  served.run(round_trip(lasting, ++seed));
  for (int round = 0; round < 3; ++round) run_clients(18);
  served.run(round_trip(lasting, ++seed));
}

TEST_P(Loops, AnswerACallThatIsInFlightWhenTheyDrain) {
  served.config.threads = 2;
  served.config.rdma_port = 0;
  served.restart();
  run_clients(2);
  client::Session& session = sessions.back();
  const File root = served.run(session.open("", FollowLink::yes));
  Tap syncs(Tap::Function::fsync);
  syncs.hold();
  Started removal(served.loop, session.remove(root, "1"));
  ASSERT_TRUE(syncs.await(served.loop, 1));

  bool drained = false;
  served.server->drain([&] { drained = true; });
  EXPECT_FALSE(served.loop.run_until([&] { return removal.ended || drained; },
                                     std::chrono::milliseconds(50)));
  syncs.release();
  ASSERT_TRUE(
      served.loop.run_until([&] { return removal.ended && drained; }, std::chrono::seconds(30)));
  EXPECT_FALSE(removal.outcome());
}

INSTANTIATE_TEST_SUITE_P(All, Loops, testing::ValuesIn(fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
