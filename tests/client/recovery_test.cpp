// What a session does when its server is away, slow or busy.

#include <gmock/gmock.h>

#include "keyhole/client/nfs3/calls.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/rpc/calls/client_connection.hpp"
#include "keyhole/rpcrdma/rpc/tcp_client.hpp"
#include "keyhole/rpcrdma/rpc/tcp_server.hpp"
#include "support/echo_rig.hpp"
#include "support/served.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;

class Recovery : public testing::TestWithParam<Fabric> {
 protected:
  void start(std::string_view options) {
    write_file(served.folder() / "file", data);
    session.emplace(served.loop.loop(), served.url(options));
    served.run(session->mount());
    file = served.run(session->open("file", FollowLink::yes));
  }

  Bytes data = pattern(300'000);
  Bytes buffer = Bytes(data.size());
  Served served{GetParam()};
  std::optional<client::Session> session;
  File file;
};

TEST_P(Recovery, HardWaitsForTheServerAndSpreadsItsCalls) {
  start("nconnect=3,rsize=16K");
  served.server.reset();
  Started read(served.loop, session->read(file, 0, Extent(buffer)));
  EXPECT_FALSE(read.ends_within(100ms));
  served.restart();
  const std::error_code outcome = read.outcome();
  EXPECT_FALSE(outcome) << outcome.message();
  EXPECT_TRUE(same_bytes(buffer, data));
  EXPECT_EQ(served.server->statistics().loops[0].connections, 3);
}

TEST_P(Recovery, SoftGivesUpEvenIfItCannotConnect) {
  start("soft,timeo=20,retrans=0");
  served.server.reset();
  const std::error_code error = Started(served.loop, session->stat(file)).outcome();
  EXPECT_EQ(error, std::errc::timed_out);
  served.restart();
  served.loop.run_until([] { return false; }, 2s);  // the longest pause
  EXPECT_FALSE(Started(served.loop, session->stat(file)).outcome());
}

TEST_P(Recovery, ACallThatWaitsForTheServerCanBeCancelled) {
  start("");
  served.server.reset();
  Started read(served.loop, session->read(file, 0, Extent(buffer)));
  EXPECT_FALSE(read.ends_within(50ms));
  served.loop.loop().exclusively([&] { session->cancel(read.operation); });
  EXPECT_EQ(read.outcome(), std::errc::operation_canceled);
}

TEST_P(Recovery, SyncSaysThatARestartMayHaveLostWrites) {
  start("");
  served.run(session->write(file, 0, Extent(data), Durability::unstable));
  served.restart();
  EXPECT_EQ(Started(served.loop, session->sync(file)).outcome(), Errc::writes_lost);
}

TEST_P(Recovery, EverySyncThatOverlapsALossSaysSo) {
  start("");
  served.run(session->write(file, 0, Extent(data), Durability::unstable));
  served.restart();
  served.run(session->write(file, 0, Extent(data).first(1), Durability::unstable));
  Started first(served.loop, session->sync(file));
  Started second(served.loop, session->sync(file));
  EXPECT_EQ(first.outcome(), Errc::writes_lost);
  EXPECT_EQ(second.outcome(), Errc::writes_lost);
  served.run(session->write(file, 0, Extent(data), Durability::unstable));
  EXPECT_FALSE(Started(served.loop, session->sync(file)).outcome());
}

INSTANTIATE_TEST_SUITE_P(All, Recovery, testing::ValuesIn(fabrics()), by_parameter);

// Holds its first call, says "try later" to the next two, and then succeeds.
struct ReluctantService final : rpc::Service {
  void serve(rpc::ServerCall& call) override {
    xids.push_back(call.header().xid);
    xdr::encode(call.begin_results(100),
                xids.size() <= 3 ? nfs3::Status::try_later : nfs3::Status::ok, nfs3::Attributes{});
    if (xids.size() > 1) call.reply();
  }

  std::vector<rpc::Xid> xids;
};

TEST(Resending, KeepsTheXidAfterATimeoutAndChangesItAfterJukebox) {
  io::OwnedLoop loop;
  ReluctantService service;
  rpc::Dispatcher dispatcher;
  dispatcher.add(nfs3::program, nfs3::version, service);
  rpc::TcpServer server(loop.loop(), dispatcher, {});
  Counters counters;
  rpc::Client client(loop.loop(), counters,
                     rpc::tcp_connector(loop.loop(), server.listen(io::Address::loopback()), {}),
                     {.timeout = 500ms});
  client.set_recovery({});
  EXPECT_FALSE(Started(loop, client::call<nfs3::GetAttr>(client, {})).outcome());
  ASSERT_EQ(service.xids.size(), 4);
  EXPECT_EQ(service.xids[1], service.xids[0]);
  EXPECT_NE(service.xids[2], service.xids[1]);
  EXPECT_EQ(counters.connections, 2);
}

TEST(Resending, TriesAgainWhenAConnectionIsRejectedAsStaleAndPausesLongerEachTime) {
  io::OwnedLoop loop;
  Counters counters;
  std::vector<TimePoint> attempts;
  rpc::Connector rejected = rpc::make_connector(
      [&](rpc::ClientConnection::Owner&) -> std::unique_ptr<rpc::ClientConnection> {
        attempts.push_back(loop.loop().now());
        throw std::system_error(errno_error(ESTALE));
      });
  rpc::Client client(loop.loop(), counters, std::move(rejected), {});
  EXPECT_EQ(Started(loop, client::call<nfs3::GetAttr>(client, {})).outcome().value(), ESTALE);
  ASSERT_EQ(attempts.size(), 4);
  EXPECT_GE(attempts[3] - attempts[2], 80ms);
}

TEST(Resending, OutlastsWhateverTheKernelSaysOfAFailedConnect) {
  io::OwnedLoop loop;
  Counters counters;
  std::vector<std::error_code> failures{make_error(Errc::protocol_violation), errno_error(EINVAL),
                                        errno_error(EADDRINUSE), errno_error(EMFILE),
                                        errno_error(EPERM)};
  rpc::Connector failing = rpc::make_connector(
      [&](rpc::ClientConnection::Owner&) -> std::unique_ptr<rpc::ClientConnection> {
        const std::error_code failure = failures.back();
        failures.pop_back();
        throw std::system_error(failure);
      });
  rpc::Client client(loop.loop(), counters, std::move(failing), {});
  client.set_recovery({});
  EXPECT_EQ(Started(loop, client::call<nfs3::GetAttr>(client, {})).outcome(),
            Errc::protocol_violation);
}

}  // namespace
}  // namespace keyhole::test
