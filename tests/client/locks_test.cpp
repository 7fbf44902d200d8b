// The library's locks, between two clients of our server.

#include <boost/asio/io_context.hpp>
#include <gmock/gmock.h>

#include "keyhole/client/session.hpp"
#include "server/nfs4/peer.hpp"
#include "support/relay.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

constexpr RangeLock all_exclusively{.mode = LockMode::exclusive};

// A client on a loop of its own, so that it stands still while the test does not use it.
struct Locker {
  explicit Locker(const Url& url) : session(loop.loop(), url) {
    run(session.mount());
    file = run(session.open("file", FollowLink::no)).as_lock_owner();
  }

  template <class T>
  T run(io::Task<T> task) {
    return io::run_task(loop, std::move(task));
  }
  bool gets(RangeLock wanted) { return run(session.try_lock(file, wanted)); }
  void idle_for(Duration time) {
    loop.run_until([] { return false; }, time);
  }
  std::error_code write(std::byte value) {
    return error_of([&] { run(session.write(file, 0, Extent(&value, 1), Durability::stable)); });
  }

  io::OwnedLoop loop;
  client::Session session;
  File file;
};

class ClientLocks : public testing::Test {
 protected:
  void start(std::chrono::seconds lease) {
    write_file(served.folder() / "file", Bytes(1));
    served.config.lease = lease;
    v4::offer_version_4(served);
    running.emplace(served.loop);
    holder.emplace(served.url("vers=4.2"));
    rival.emplace(served.url("vers=4.1,proto=tcp"));
  }

  void restart() { served.restart(); }
  std::byte contents() const { return read_file(served.folder() / "file").front(); }

  void expect_the_loss_to_be_felt() {
    EXPECT_EQ(holder->write(std::byte{1}), Errc::state_lost);
    EXPECT_EQ(errno_of(holder->write(std::byte{1})), EIO);
    EXPECT_EQ(error_of([&] { holder->gets(all_exclusively); }), Errc::state_lost);
    EXPECT_EQ(contents(), std::byte{0});
    holder->run(holder->session.unlock(holder->file, {}));
    EXPECT_TRUE(holder->gets(all_exclusively));
    EXPECT_FALSE(holder->write(std::byte{2}));
  }

  /// The holder's `change` frees byte 0 for readers, and the rival takes it. The server restarts
  /// before the holder has heard of that. Both must get back what they had.
  void restart_after_unanswered(const std::function<io::Task<>()>& change) {
    io::OwnedLoop relay_loop;
    Relay relay(relay_loop.loop(), served.server->tcp_address());
    std::atomic<bool> drops_reply = false;
    relay.to_client = [&](Extent, std::size_t) {
      if (drops_reply.exchange(false)) relay.cut();
    };
    const Background relaying(relay_loop);
    Url url = served.url("vers=4,proto=tcp");
    url.options.port = relay.port();
    holder.emplace(url);
    ASSERT_TRUE(holder->gets({{0, 19}, LockMode::exclusive}));
    ASSERT_TRUE(holder->gets({{30, 30}, LockMode::shared}));  // so that no OPEN comes first

    running.reset();
    drops_reply = true;
    Started changing(holder->loop, change());
    EXPECT_FALSE(changing.ends_within(50ms));
    served.loop.context().restart();
    running.emplace(served.loop);
    rival->run(rival->session.lock(rival->file, {{0, 0}, LockMode::shared}));
    restart();
    Started asking(rival->loop, rival->session.try_lock(rival->file, {{10, 10}, LockMode::shared}));
    EXPECT_FALSE(asking.ends_within(50ms));  // in which it reclaims first
    EXPECT_TRUE(
        rival->loop.run_until([&] { return changing.ends_within(1ms) && asking.ended; }, patience));
    EXPECT_FALSE(changing.outcome());
    EXPECT_FALSE(holder->file.has_lost_locks());
    EXPECT_FALSE(rival->file.has_lost_locks());
    EXPECT_FALSE(asking.task.result());
    EXPECT_FALSE(holder->gets({{0, 0}, LockMode::exclusive}));
  }

  Served served{iwarp_fabric()};
  std::optional<Background> running;
  std::optional<Locker> holder;
  std::optional<Locker> rival;
};

TEST_F(ClientLocks, AreSplitAndChangedAsByFcntl) {
  start(90s);
  ASSERT_TRUE(holder->gets({{10, 39}, LockMode::exclusive}));
  ASSERT_TRUE(holder->gets({{20, 29}, LockMode::shared}));
  holder->run(holder->session.unlock(holder->file, {30, 34}));
  EXPECT_TRUE(rival->gets({{20, 34}, LockMode::shared}));
  EXPECT_FALSE(rival->gets({{29, 29}, LockMode::exclusive}));
  EXPECT_EQ(rival->run(rival->session.test_lock(rival->file, {{30, UINT64_MAX}})),
            (RangeLock{{35, 39}, LockMode::exclusive}));
  EXPECT_FALSE(holder->run(holder->session.try_lock(holder->file.as_lock_owner(), {{10, 10}})));
}

TEST_F(ClientLocks, AWaiterGetsTheLockOnceItIsFreeUnlessItWasCancelled) {
  start(90s);
  ASSERT_TRUE(holder->gets(all_exclusively));
  Started cancelled(rival->loop, rival->session.lock(rival->file.as_lock_owner(), all_exclusively));
  Started waiting(rival->loop, rival->session.lock(rival->file, all_exclusively));
  EXPECT_FALSE(waiting.ends_within(50ms));
  rival->loop.loop().exclusively([&] { rival->session.cancel(cancelled.operation); });
  EXPECT_EQ(cancelled.outcome(), std::errc::operation_canceled);
  holder->run(holder->session.unlock(holder->file, {}));
  EXPECT_FALSE(waiting.outcome());
  EXPECT_FALSE(holder->gets({}));
}

TEST_F(ClientLocks, ADowngradeThatIsCancelledLeavesTheExclusiveLock) {
  start(90s);
  ASSERT_TRUE(holder->gets({{0, 9}, LockMode::exclusive}));
  ASSERT_TRUE(holder->gets({{30, 30}, LockMode::shared}));  // so that no OPEN comes first
  running.reset();
  Started downgrade(holder->loop, holder->session.lock(holder->file, {{5, 14}, LockMode::shared}));
  EXPECT_FALSE(downgrade.ends_within(50ms));
  holder->loop.loop().exclusively([&] { holder->session.cancel(downgrade.operation); });
  EXPECT_EQ(downgrade.outcome(), std::errc::operation_canceled);
  served.loop.context().restart();
  running.emplace(served.loop);
  EXPECT_TRUE(holder->gets({{20, 20}}));  // which waits its turn
  EXPECT_FALSE(rival->gets({{9, 9}, LockMode::shared}));
  EXPECT_TRUE(rival->gets({{10, 14}, LockMode::exclusive}));
}

TEST_F(ClientLocks, AreKeptByAnIdleClientAndGoWithTheirLastFile) {
  start(2s);
  ASSERT_TRUE(holder->gets(all_exclusively));
  holder->idle_for(3s);
  EXPECT_FALSE(rival->gets({}));
  holder->file = {};
  const Background holding(holder->loop);
  EXPECT_FALSE(Started(rival->loop, rival->session.lock(rival->file, {})).outcome());
}

TEST_F(ClientLocks, AreReclaimedAfterEachRestart) {
  start(90s);
  ASSERT_TRUE(holder->gets({{0, 9}, LockMode::exclusive}));
  ASSERT_TRUE(holder->gets({{20, 29}, LockMode::shared}));
  for (const std::byte value : {std::byte{1}, std::byte{2}}) {
    restart();
    Started early(rival->loop, rival->session.try_lock(rival->file, {{9, 9}}));
    EXPECT_FALSE(early.ends_within(50ms));
    Started writing(holder->loop, holder->session.write(holder->file, 0, as_source({&value, 1}),
                                                        Durability::stable));
    ASSERT_TRUE(
        rival->loop.run_until([&] { return writing.ends_within(1ms) && early.ended; }, patience));
    EXPECT_FALSE(early.task.result());
    EXPECT_EQ(contents(), value);
    EXPECT_FALSE(rival->gets({{29, 29}, LockMode::exclusive}));
  }
}

TEST_F(ClientLocks, AreNotReclaimedOnceTheirUnlockMayHaveRun) {
  start(90s);
  restart_after_unanswered([this] { return holder->session.unlock(holder->file, {0, 9}); });
}

TEST_F(ClientLocks, AreReclaimedAsSharedOnceTheirDowngradeMayHaveRun) {
  start(90s);
  restart_after_unanswered(
      [this] { return holder->session.lock(holder->file, {{0, 9}, LockMode::shared}); });
}

TEST_F(ClientLocks, AreExclusiveAgainIfTheirDowngradeIsRefusedAfterARestart) {
  start(90s);
  ASSERT_TRUE(holder->gets({{0, 9}, LockMode::exclusive}));
  ASSERT_TRUE(holder->gets({{30, 30}, LockMode::shared}));  // so that no OPEN comes first
  ASSERT_TRUE(rival->gets({{10, 14}, LockMode::exclusive}));
  running.reset();
  Started downgrade(holder->loop,
                    holder->session.try_lock(holder->file, {{0, 14}, LockMode::shared}));
  EXPECT_FALSE(downgrade.ends_within(50ms));
  served.loop.context().restart();
  restart();
  running.emplace(served.loop);
  Started reclaiming(rival->loop, rival->session.try_lock(rival->file, {{40, 40}}));
  ASSERT_TRUE(rival->loop.run_until([&] { return downgrade.ends_within(1ms) && reclaiming.ended; },
                                    patience));
  EXPECT_FALSE(downgrade.task.result());
  EXPECT_FALSE(holder->file.has_lost_locks());
  EXPECT_FALSE(rival->gets({{9, 9}, LockMode::shared}));
}

TEST_F(ClientLocks, OneThatLapsedFailsItsOwnerEvenOnceItIsFreeAgain) {
  start(2s);
  ASSERT_TRUE(holder->gets(all_exclusively));
  ASSERT_FALSE(Started(rival->loop, rival->session.lock(rival->file, all_exclusively)).outcome());
  rival->run(rival->session.release_locks(rival->file));
  expect_the_loss_to_be_felt();
}

TEST_F(ClientLocks, OneThatARestartedServerDoesNotKnowIsLost) {
  start(90s);
  ASSERT_TRUE(holder->gets(all_exclusively));
  served.server.reset();
  std::filesystem::remove_all(*served.config.state_folder / "clients");
  restart();
  expect_the_loss_to_be_felt();
}

TEST_F(ClientLocks, AnUnlockDoesNotOvertakeItsOwnersWrites) {
  start(90s);
  Locker writer(served.url("vers=4,wsize=4K"));
  ASSERT_TRUE(writer.gets(all_exclusively));
  Bytes data = pattern(MiB);
  Started writing(writer.loop,
                  writer.session.write(writer.file, 0, Extent(data), Durability::unstable));
  writer.run(writer.session.release_locks(writer.file));
  EXPECT_TRUE(writing.ended);
  EXPECT_FALSE(writing.outcome());
}

TEST_F(ClientLocks, OneOnAServerThatWasOutOfReachIsLostAndIsReleasedOnceThatIsBack) {
  start(2s);
  io::OwnedLoop relay_loop;
  std::optional<Relay> relay(std::in_place, relay_loop.loop(), served.server->tcp_address());
  ServerConfig config = served.config;
  config.listen = io::Address::parse("127.0.0.2").value();
  config.tcp_port = relay->port();
  std::optional<Background> relaying(relay_loop);
  Url url = served.url(
      "vers=4,proto=tcp,remoteports=127.0.0.1~127.0.0.2,failover="
      "1");
  url.options.port = relay->port();
  holder.emplace(url);
  ASSERT_TRUE(holder->gets(all_exclusively));
  const Server other(served.loop.context(), config);

  relaying.reset();
  ASSERT_TRUE(holder->loop.run_until([&] { return holder->file.has_lost_locks(); }, patience));
  relay_loop.context().restart();
  relaying.emplace(relay_loop);
  const auto has_closed = [this] {
    const ServerStatistics::Loop counted = served.server->statistics().loops.front();
    return counted.operations.at(static_cast<std::size_t>(nfs4::Opcode::close)) == 1;
  };
  EXPECT_TRUE(holder->loop.run_until(has_closed, patience));
  EXPECT_TRUE(rival->gets(all_exclusively));
}

TEST_F(ClientLocks, NeedVersion4AndAnOwner) {
  start(90s);
  EXPECT_EQ(error_of([&] { holder->run(holder->session.lock(holder->session.root(), {})); }),
            std::errc::invalid_argument);
  EXPECT_EQ(error_of([&] { Locker(served.url("vers=3")).gets({}); }), std::errc::no_lock_available);
}

}  // namespace
}  // namespace keyhole::test
