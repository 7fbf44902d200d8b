// Which paths a client has, and which calls it gives them. Time is virtual.

#include <deque>
#include <list>

#include <gmock/gmock.h>

#include "keyhole/client/net/path_plan.hpp"
#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/coro/task_group.hpp"
#include "keyhole/rpcrdma/transport/responder.hpp"
#include "support/data.hpp"
#include "support/scripted_nfs.hpp"
#include "support/virtual_loop.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using PathState = PathStatistics::State;

std::string plan_for(std::string_view list) {
  ClientOptions options;
  options.set_all(list);
  const client::PathPlan plan =
      client::plan_paths(options, {io::Address::parse("192.0.2.1").value()}, 1);
  const auto last_part = [](const io::Address& one) {
    return one.bare_host().substr(one.bare_host().rfind('.') + 1);
  };
  std::string text;
  for (std::size_t number = plan.first_only_mounts ? 0 : 1;
       const client::Path::Ends& ends : plan.paths) {
    text += number == 0 ? "mount:" : number > plan.wanted ? "spare:" : "";
    text += last_part(ends.server) + (ends.local ? "<" + last_part(*ends.local) : "") + " ";
    ++number;
  }
  return text;
}

TEST(PathOptions, SayWhichEndsEachPathHas) {
  EXPECT_EQ(plan_for("remoteports=192.0.2.1-192.0.2.3~192.0.2.9~192.0.2.2"), "1 2 3 9 ");
  EXPECT_EQ(plan_for("remoteports=192.0.1.255-192.0.2.1"), "1 255 0 ");
  EXPECT_EQ(plan_for("remoteports=192.0.2.1-192.0.2.2,nconnect=5"), "1 2 1 2 1 ");
  EXPECT_EQ(plan_for("remoteports=192.0.2.1-192.0.2.3,nconnect=1,remoteports_offset=2"),
            "mount:1 3 spare:1 spare:2 ");
  EXPECT_EQ(plan_for("localports=198.51.100.7-198.51.100.8"), "1<7 1<8 ");
  EXPECT_EQ(plan_for("remoteports=192.0.2.4~192.0.2.5~192.0.2.6,localports=LO~198.51.100.8"),
            "mount:1<1 4<1 5<8 6<1 ");
}

TEST(PathOptions, ThatMakeNoSenseAreRefusedWithTheCause) {
  for (const auto& [list, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"remoteports=2049", "neither an IP address"},
           {"remoteports=192.0.2.1-4", "neither an IP address"},
           {"remoteports=192.0.2.9-192.0.2.1", "must rise"},
           {"remoteports=::1-192.0.2.1", "in one family"},
           {"remoteports=2001:db8::-2001:db9::", "more than 256"},
           {"remoteports=~", "names no address"},
           {"remoteports", "a value"},
           {"localports=absent0", "is no interface"},
           {"localports=::1", "same family"},
           {"nconnect=65", "1 to 64"},
           {"failover=0", "1 to 3600"}}) {
    EXPECT_THAT(error_of([text = list] { plan_for(text); }).message(), HasSubstr(cause)) << list;
  }
}

// It takes `service_time` for each READ or WRITE, one after another.
class PacedServer : NonMovable {
 public:
  PacedServer(VirtualLoop& loop, std::size_t number) : loop_(loop), number_(number) { start(); }

  void start() {
    server_.emplace(loop_, nfs_.dispatcher, rpc::ServerOptions{.poll = {}},
                    transport::ResponderOptions());
    server_->listen(fabric::Kind::loop,
                    io::Address::parse("127.0.0." + std::to_string(number_), 20049).value());
  }
  void stop() {
    replies_.clear();
    server_.reset();
  }

  Duration service_time = 1ms;
  bool is_silent = false;
  bool serves_another_export = false;
  std::size_t reads = 0;
  std::size_t writes = 0;
  std::size_t commits = 0;

 private:
  bool serve(rpc::ServerCall& call) {
    constexpr auto ok = nfs3::Status::ok;
    if (is_silent) return true;
    if (ScriptedNfs::is(call, nfs3::Read::procedure)) {
      ++reads;
      xdr::encode(call.begin_results(nfs3::max_fixed_results), ok,
                  nfs3::Read::Success{.end_of_file = true});
      call.put_payload(Extent());
    } else if (ScriptedNfs::is(call, nfs3::Write::procedure)) {
      ++writes;
      const auto arguments = xdr::decode<nfs3::Write::Arguments>(call.arguments());
      xdr::encode(call.begin_results(nfs3::max_fixed_results), ok,
                  nfs3::Write::Success{{}, arguments.count, arguments.stability});
    } else if (ScriptedNfs::is(call, nfs3::Commit::procedure)) {
      ++commits;
      xdr::encode(call.begin_results(nfs3::max_fixed_results), ok, nfs3::Commit::Success{});
    } else if (serves_another_export && ScriptedNfs::is(call, nfs3::GetAttr::procedure)) {
      xdr::encode(call.begin_results(nfs3::max_fixed_results), ok,
                  nfs3::Attributes{.type = nfs3::FileType::directory, .file_id = 7});
    } else {
      return false;
    }
    free_at_ = std::max(free_at_, loop_.now()) + service_time;
    replies_.emplace_back(loop_, [&call] { call.reply(); }).expire_at(free_at_);
    return true;
  }

  VirtualLoop& loop_;
  std::size_t number_;
  TimePoint free_at_;
  ScriptedNfs nfs_{[this](rpc::ServerCall& call) { return serve(call); }};
  std::optional<transport::RdmaServer> server_;
  std::list<Timer> replies_;
};

class Paths : public testing::Test {
 protected:
  Paths() {
    while (servers.size() < 3) servers.emplace_back(loop, servers.size() + 1);
  }
  ~Paths() override {
    for (PacedServer& server : servers) server.stop();
  }

  void mount(const std::string& options) {
    Url url = Url::parse(
        "nfs://127.0.0.1/?fabric=loop&poll=0&registration=frwr&remoteports=127.0.0.1-127.0.0.3");
    url.options.set_all(options);
    url.options.paths.on_event = [this](const std::string& event) { events += event + "\n"; };
    session.emplace(loop, url);
    loop.run(session->mount());
  }

  io::Task<> in_parallel(std::size_t count, std::size_t depth, bool writes) {
    io::TaskGroup group(depth);
    for (std::size_t number = 0; number < count; ++number)
      co_await group.spawn(one_io(number, writes));
    co_await group.join();
  }

  Duration time_of(io::Task<> task) {
    const TimePoint start = loop.now();
    loop.run(std::move(task));
    return loop.now() - start;
  }

  io::Task<> one_io(std::size_t number, bool writes) {
    io::Task<std::size_t> io =
        writes ? session->write(file, number * buffer.size(), Extent(buffer), Durability::unstable)
               : session->read(file, 0, Extent(buffer));
    co_await std::move(io);
  }

  void pass(Duration time) {
    bool over = false;
    Timer timer(loop, [&] { over = true; });
    timer.expire_after(time);
    loop.run_until([&] { return over; });
  }

  PathStatistics path(std::size_t number) const { return session->statistics().paths.at(number); }
  std::ptrdiff_t servers_with(std::size_t PacedServer::* count) const {
    return std::ranges::count_if(servers, [&](const PacedServer& one) { return one.*count > 0; });
  }

  VirtualLoop loop;
  std::deque<PacedServer> servers;
  Bytes buffer = Bytes(4 * KiB);
  std::string events;
  std::optional<client::Session> session;
  const File file{nfs3::FileHandle(), {}};
};

TEST_F(Paths, OneFileKeepsToOneUnlessItIsSpread) {
  mount("spread_reads");
  loop.run(in_parallel(60, 6, true));
  loop.run(session->sync(file));
  loop.run(in_parallel(60, 6, false));
  EXPECT_EQ(servers_with(&PacedServer::writes), 1);
  for (const PacedServer& server : servers) EXPECT_EQ(server.reads, 20);
  for (const PacedServer& server : servers) EXPECT_EQ(server.commits, server.writes / 60);
}

TEST_F(Paths, EachServerCommitsItsOwnWritesAndThoseOfOneThatIsLostAreSentAgain) {
  mount("spread_writes");
  loop.run(in_parallel(30, 6, true));
  ASSERT_EQ(servers_with(&PacedServer::writes), 3);
  servers[2].stop();
  servers[0].writes = servers[1].writes = 0;
  loop.run(session->sync(file));
  EXPECT_EQ(servers[0].writes + servers[1].writes, 30);
  EXPECT_EQ(servers[0].commits + servers[1].commits, 4);
}

TEST_F(Paths, CopiesOfUnstableWritesStayWithinTheirLimit) {
  mount("");
  buffer.resize(MiB);
  loop.run(in_parallel(200, 4, true));
  EXPECT_EQ(servers[0].commits + servers[1].commits + servers[2].commits, 2);
}

TEST_F(Paths, ASlowOneDoesNotSetThePace) {
  mount("spread_reads");
  servers[1].service_time = 10ms;
  loop.run(in_parallel(100, 8, false));
  // In batches, each of which waits for its slowest call. The three can do 2.1 calls a millisecond.
  Duration time{};
  for (int batch = 0; batch < 100; ++batch) time += time_of(in_parallel(8, 8, false));
  EXPECT_LT(time, 800ms / (2.1 * 0.85));
  servers[1].service_time = 1ms;
  loop.run(in_parallel(3000, 8, false));
  servers[1].reads = 0;
  loop.run(in_parallel(300, 8, false));
  EXPECT_GT(servers[1].reads, 80);
}

TEST_F(Paths, ASilentOneIsLeftInTimeAndTakenBack) {
  mount("spread_reads,failover=3");
  servers[0].is_silent = true;
  EXPECT_LE(time_of(in_parallel(30, 6, false)), 3s);
  EXPECT_EQ(path(0).state, PathState::down);
  EXPECT_THAT(events, HasSubstr("127.0.0.1 is down: it has not answered"));
  loop.run(session->switch_strategy("physical"));
  servers[0].stop();
  servers[0].is_silent = false;
  servers[0].start();
  pass(2s);
  loop.run(in_parallel(30, 6, false));
  EXPECT_GT(servers[0].reads, 0);
  for (std::size_t number = 0; number < 3; ++number)
    EXPECT_EQ(path(number).connection.value().rdma.value().strategy, "physical");
  EXPECT_THAT(events, HasSubstr("127.0.0.1 is back"));
}

TEST_F(Paths, AllThoseToASilentServerAreLeftTogether) {
  mount("nconnect=18,failover=3");
  loop.run(one_io(0, false));
  std::ranges::max_element(servers, {}, &PacedServer::reads)->is_silent = true;
  EXPECT_LE(time_of(one_io(0, false)), 3s);
}

TEST_F(Paths, AReadOfWhatALostServerHeldComesAfterItIsWrittenAgain) {
  mount("spread_reads");
  loop.run(one_io(0, true));
  std::ranges::max_element(servers, {}, &PacedServer::writes)->stop();
  loop.run(one_io(0, false));
  EXPECT_EQ(servers_with(&PacedServer::writes), 2);
}

TEST_F(Paths, ACallThatOutlastsItsTimeoutStaysWithAServerThatAnswersPings) {
  mount("timeo=10,failover=1");
  for (PacedServer& server : servers) server.service_time = 10s;
  Timer faster(loop, [this] {
    for (PacedServer& server : servers) server.service_time = 1ms;
  });
  faster.expire_after(1s);
  loop.run(one_io(0, true));
  EXPECT_EQ(servers_with(&PacedServer::writes), 1);
}

TEST_F(Paths, ASlowDiskIsNoFailureEvenIfItTakesEveryCredit) {
  mount("spread_reads,credits=1,failover=1");
  servers[0].service_time = 20s;
  EXPECT_GE(time_of(in_parallel(6, 6, false)), 20s);
  EXPECT_EQ(path(0).failovers, 0);
  EXPECT_EQ(events, "");
}

TEST_F(Paths, OneToAnotherExportIsNeverUsed) {
  servers[1].serves_another_export = true;
  mount("spread_reads,spread_writes");
  pass(10s);
  loop.run(in_parallel(30, 6, false));
  EXPECT_EQ(servers[1].reads, 0);
  EXPECT_THAT(path(1).problem, HasSubstr("does not serve the same export"));
}

TEST_F(Paths, AnyOneIsEnoughToStartAndASpareTakesOver) {
  servers[0].is_silent = true;
  servers[1].stop();
  mount("nconnect=1,remoteports_offset=1");
  loop.run(in_parallel(3, 1, false));
  EXPECT_EQ(servers[2].reads, 3);
  servers[1].start();
  pass(2s);
  EXPECT_EQ(path(0).state, PathState::spare);
  servers[2].is_silent = true;
  EXPECT_LE(time_of(in_parallel(3, 1, false)), 6s);
  EXPECT_EQ(servers[1].reads, 3);
}

TEST_F(Paths, WithNoneUpAHardClientWaitsAndASoftOneGivesUp) {
  for (PacedServer& server : servers) server.stop();
  EXPECT_THAT(error_of([&] { mount(""); }).message(), HasSubstr("no address can be used"));
  servers[1].start();
  mount("soft,timeo=100,retrans=0");
  servers[1].stop();
  EXPECT_EQ(error_of([&] { loop.run(one_io(0, false)); }), std::errc::timed_out);
  Timer back(loop, [this] { servers[2].start(); });
  back.expire_after(5s);
  loop.run(one_io(0, false));
  EXPECT_EQ(servers[2].reads, 1);
}

}  // namespace
}  // namespace keyhole::test
