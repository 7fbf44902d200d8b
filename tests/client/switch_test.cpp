// Changing the strategy of a live client.

#include <random>

#include <gmock/gmock.h>

#include "keyhole/bench/modes/observed.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "support/served.hpp"

namespace keyhole::test {
namespace {

class Switch : public testing::TestWithParam<Fabric> {
 protected:
  static constexpr std::size_t lane_size = 40 * KiB;

  void start(const std::string& options) {
    Url url = served.url(options);
    // Each strategy has a ledger of its own, which outlives it.
    url.options.rdma.strategy.wrap = [this](const StrategyContext& context,
                                            const StrategyFactory& create) {
      return bench::observe(context, create, ledgers.emplace_back());
    };
    session = std::make_unique<client::Session>(served.loop.loop(), url);
    served.run(session->mount());
    file =
        served.run(session->create(served.run(session->open("", FollowLink::yes)), "file", 0644));
  }

  rpc::ConnectionInfo::Rdma info() const {
    return session->statistics().connection.value().rdma.value();
  }
  std::error_code switch_error(const char* name) {
    return error_of([&] { served.run(session->switch_strategy(name)); });
  }

  io::Task<> write_and_verify(std::size_t lane) {
    std::minstd_rand random(lane + 1);
    const Buffer pooled = session->buffers().allocate(lane_size);
    Bytes plain(lane_size);
    while (!done) {
      const Extent memory =
          (lane % 2 == 0 ? pooled.bytes() : Extent(plain)).first(1 + (random() % lane_size));
      const Bytes data = pattern(memory.size(), random());
      std::ranges::copy(data, memory.begin());
      co_await session->write(file, lane * lane_size, memory, Durability::unstable);
      std::ranges::fill(memory, std::byte{0});
      const std::size_t size = co_await session->read(file, lane * lane_size, memory);
      EXPECT_TRUE(same_bytes(memory.first(size), data));
      ++verified;
    }
  }

  io::Task<> cycle(std::vector<std::string> names, int rounds) {
    for (int round = 0; round < rounds && !HasFailure(); ++round) {
      for (const std::string& name : names) {
        co_await session->switch_strategy(name);
        EXPECT_EQ(info().strategy, name);
        for (; ledgers.size() > 1; ledgers.pop_front())
          EXPECT_FALSE(ledgers.front().any_open()) << name;
      }
    }
  }

  io::Task<> cycle_under_load(std::vector<std::string> names, int rounds) {
    io::TaskGroup lanes(4);
    for (std::size_t lane = 0; lane < 4; ++lane) co_await lanes.spawn(write_and_verify(lane));
    try {
      co_await cycle(std::move(names), rounds);
    } catch (const std::system_error& failure) {
      ADD_FAILURE() << failure.what();
    }
    done = true;
    co_await lanes.join();
  }

  Served served{GetParam()};
  std::list<bench::Ledger> ledgers;
  std::unique_ptr<client::Session> session;
  File file;
  bool done = false;
  std::size_t verified = 0;
};

TEST_P(Switch, GoesThroughAllStrategiesAThousandTimesUnderVerifiedIo) {
  start("safety=none,chunks=always");
  std::vector<std::string> names;
  for (const FabricAndStrategy& pair : fabrics_and_strategies()) {
    if (pair.fabric.kind == GetParam().kind) names.push_back(pair.strategy);
  }
  names.emplace_back("auto");
  const int rounds = GetParam().kind == fabric::Kind::verbs ? 10 : 1000;  // the guest is emulated
  served.run(cycle_under_load(names, rounds));
  EXPECT_GE(verified, static_cast<std::size_t>(rounds) * names.size());
}

TEST_P(Switch, ReconnectsOnlyIfRemoteInvalidationChanges) {
  start("registration=physical");
  EXPECT_FALSE(switch_error("FMR"));
  EXPECT_EQ(info().strategy, "fmr");
  EXPECT_EQ(session->statistics().counters.connections, 1);
  if (GetParam().capabilities().reports_invalidation) {
    EXPECT_FALSE(switch_error("frwr"));
    EXPECT_TRUE(info().remote_invalidation);
    EXPECT_EQ(session->statistics().counters.connections, 2);
  }
}

TEST_P(Switch, NeverGoesBelowTheSafetyFloor) {
  start("registration=physical,safety=strict");
  EXPECT_EQ(switch_error("fmr"), Errc::unsafe);
  EXPECT_EQ(switch_error("nonsense"), Errc::invalid_option);
  EXPECT_EQ(info().strategy, "physical");
  EXPECT_FALSE(error_of([&] { served.run(session->stat(file)); }));
}

TEST_P(Switch, NeedsConsentForAllPhysical) {
  start("");
  EXPECT_EQ(switch_error("allphysical"), Errc::unsafe);
  EXPECT_EQ(info().strategy, "auto");
}

INSTANTIATE_TEST_SUITE_P(All, Switch, testing::ValuesIn(fabrics()), by_parameter);

}  // namespace
}  // namespace keyhole::test
