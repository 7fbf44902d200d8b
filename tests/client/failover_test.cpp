// Two of our servers on one folder, one of which stops between taking a call and running it.

#include <boost/asio/io_context.hpp>

#include "keyhole/client/session.hpp"
#include "support/served.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

class Failover : public testing::TestWithParam<const char*> {
 protected:
  Failover() {
    write_file(second.folder() / "file", Bytes(8));
    ServerConfig config = second.config;
    config.listen = io::Address::parse("127.0.0.2").value();
    first.emplace(first_loop.context(), config);
    running.emplace(first_loop);
    Url url = second.url(GetParam());
    url.host = "127.0.0.2";
    url.options.set_all(
        "remoteports=127.0.0.2~127.0.0.1,nconnect=1,remoteports_offset=0,failover=1");
    session.emplace(second.loop.loop(), url);
    second.run(session->mount());
    root = second.run(session->open("", FollowLink::yes));
    file = second.run(session->open("file", FollowLink::yes));
  }

  // Until it has seen the end of every connection that the client gave up.
  void let_the_first_go_on() {
    session.reset();
    first_loop.context().restart();
    ASSERT_TRUE(first_loop.run_until([&] { return first->statistics().loops[0].connections == 0; },
                                     patience));
    bool drained = false;
    first->drain([&] { drained = true; });
    ASSERT_TRUE(first_loop.run_until([&] { return drained; }, patience));
  }

  Served second{iwarp_fabric()};
  io::OwnedLoop first_loop;
  std::optional<Server> first;
  std::optional<Background> running;
  std::optional<client::Session> session;
  File root;
  File file;
};

TEST_P(Failover, AWriteThatWasGivenUpDoesNotLandOnANewerOne) {
  Bytes older(8, std::byte{1});
  Bytes newer(8, std::byte{2});
  running.reset();
  second.run(session->write(file, 0, Extent(older), Durability::stable));
  second.run(session->write(file, 0, Extent(newer), Durability::stable));
  let_the_first_go_on();
  EXPECT_TRUE(same_bytes(read_file(second.folder() / "file"), newer));
}

TEST_P(Failover, ARemovalThatWasGivenUpDoesNotTakeANewerFile) {
  running.reset();
  second.run(session->remove(root, "file", client::Prior::present(file)));
  second.run(session->create(root, "file", 0644));
  let_the_first_go_on();
  EXPECT_TRUE(std::filesystem::exists(second.folder() / "file"));
}

TEST_P(Failover, AChangeThatTheFirstServerMadeIsNoErrorOnTheSecond) {
  running.reset();
  std::filesystem::create_directory(second.folder() / "made");
  std::filesystem::permissions(second.folder() / "made", std::filesystem::perms::owner_all);
  std::filesystem::rename(second.folder() / "file", second.folder() / "moved");
  Started making(second.loop, session->make_directory(root, "made", 0700, client::Prior::absent()));
  Started moving(second.loop,
                 session->rename(root, "file", root, "moved", client::Prior::present(file)));
  EXPECT_FALSE(making.outcome());
  EXPECT_FALSE(moving.outcome());
  EXPECT_EQ(session->statistics().paths.at(0).failovers, 1);
}

INSTANTIATE_TEST_SUITE_P(Software, Failover, testing::Values("proto=rdma", "proto=tcp"));

}  // namespace
}  // namespace keyhole::test
