// What a session does when bytes are damaged or lost between it and a healthy server.

#include <gmock/gmock.h>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/fabric/iwarp/terminate.hpp"
#include "support/frames.hpp"
#include "support/relay.hpp"
#include "support/served.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

namespace fs = std::filesystem;
namespace iwarp = fabric::iwarp;

class Relayed : public testing::Test {
 protected:
  void start(std::string_view options) {
    session.reset();
    write_file(served.folder() / "file", data);
    Url url = served.url(options);
    relay.emplace(served.loop.loop(), io::Address::loopback().with_port(url.options.port.value()));
    url.options.port = relay->port();
    session.emplace(served.loop.loop(), url);
    served.run(session->mount());
    root = served.run(session->open("", FollowLink::yes));
    file = served.run(session->lookup(root, "file"));
  }

  // The byte that comes `distance` after the next.
  static Relay::Filter flipping(std::size_t distance, std::byte bits = std::byte{0x10}) {
    return [distance, bits, done = false](Extent bytes, std::size_t /*position*/) mutable {
      if (!done && distance < bytes.size()) bytes[distance] ^= bits;
      done = done || distance < bytes.size();
      distance -= bytes.size();
    };
  }

  // The reply to the call that comes after so many others is lost, and the server forgets that
  // call.
  void lose_reply(int others) {
    relay->to_client = [this, others](Extent /*bytes*/, std::size_t /*position*/) mutable {
      if (others-- != 0) return;
      relay->cut();
      served.restart();
    };
  }

  template <class T>
  std::error_code outcome_of(io::Task<T> task) {
    Started started(served.loop, std::move(task));
    const std::error_code outcome = started.outcome();
    if (!started.ended) session->close();
    return outcome;
  }

  Bytes data = pattern(300'000);
  Served served{iwarp_fabric()};
  std::optional<Relay> relay;
  std::optional<client::Session> session;
  File root;
  File file;
};

using Damage = Relayed;

TEST_F(Damage, AnywhereInAReplyIsALostConnection) {
  for (const std::size_t distance : {0U, 1U, 2U, 3U, 5U, 14U, 15U, 16U, 5000U, 70'000U, 299'000U}) {
    start("timeo=10");
    relay->to_client = flipping(distance);
    Bytes copy(data.size());
    const std::error_code error = outcome_of(session->read(file, 0, Extent(copy)));
    EXPECT_FALSE(error) << distance << ": " << error.message();
    EXPECT_TRUE(same_bytes(copy, data)) << distance;
    EXPECT_EQ(relay->clients.size(), 2) << distance;
  }
}

TEST_F(Damage, AnywhereInAWriteIsALostConnection) {
  Bytes other = pattern(data.size(), 2);
  for (const std::size_t distance : {1U, 3U, 40U, 5000U, 70'000U, 299'000U}) {
    start("timeo=10");
    relay->to_server = flipping(distance);
    const std::error_code error =
        outcome_of(session->write(file, 0, Extent(other), Durability::stable));
    EXPECT_FALSE(error) << distance << ": " << error.message();
    EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), other)) << distance;
    EXPECT_EQ(relay->clients.size(), 2) << distance;
  }
}

// The key opens the whole pool, so it would let the frame land wherever its address says.
TEST_F(Damage, ToAnAddressCannotReachMemoryThatNoCallAwaits) {
  for (const std::byte bits : {std::byte{0x08}, std::byte{0x10}, std::byte{0x20}}) {
    start("registration=physical,safety=none");
    const Buffer pool = session->buffers().allocate(8 * MiB);
    std::ranges::fill(pool.bytes(), std::byte{0});
    const Extent target = pool.bytes().subspan(4 * MiB, data.size());
    constexpr std::size_t third_lowest_of_address = 13;
    relay->to_client = flipping(third_lowest_of_address, bits);
    EXPECT_FALSE(outcome_of(session->read(file, 0, target)));
    EXPECT_TRUE(same_bytes(target, data));
    std::ranges::fill(target, std::byte{0});
    EXPECT_TRUE(same_bytes(pool.bytes(), Bytes(pool.size())));
  }
}

TEST_F(Damage, ToTheVeryFirstCallOrItsReplyIsALostConnection) {
  for (Relay::Filter Relay::* way : {&Relay::to_server, &Relay::to_client}) {
    start("");
    Url url = session->url();
    session.emplace(served.loop.loop(), url);
    (*relay).*way = flipping(60);
    EXPECT_FALSE(outcome_of(session->mount()));
  }
}

// As siw complains of a damaged header, before it has looked at the CRC.
TEST_F(Damage, ATerminateIsBelievedOnlyIfItKeepsComing) {
  const Bytes terminate = frame_of(
      {.opcode = iwarp::Opcode::terminate, .queue = iwarp::Queue::terminate, .sequence = 1},
      iwarp::encode_terminate(iwarp::Violation::untagged_version, {}));
  for (const int complaints : {1, 100}) {
    start("");
    relay->to_client = [&, left = complaints](Extent bytes, std::size_t position) mutable {
      if (position > 0 && left-- > 0) std::ranges::copy(terminate, bytes.begin());
    };
    const std::error_code error = outcome_of(session->stat(file));
    EXPECT_TRUE(complaints == 1 ? !error : error == Errc::protocol_violation) << error.message();
  }
}

using LostReply = Relayed;

TEST_F(LostReply, TheNextConnectionComesFromTheSamePort) {
  for (const char* options : {"proto=tcp", "proto=tcp,noresvport"}) {
    start(options);
    relay->to_client = [this](Extent /*bytes*/, std::size_t /*position*/) {
      if (relay->clients.size() < 4) relay->cut();
    };
    EXPECT_FALSE(outcome_of(session->stat(file)));
    EXPECT_THAT(relay->clients, testing::AllOf(testing::SizeIs(4),
                                               testing::Each(testing::Property(
                                                   &io::Address::port, relay->clients[0].port()))));
  }
  EXPECT_GE(relay->clients[0].port(), IPPORT_RESERVED);
}

// The session looks the name up first, which is the one other call.
TEST_F(LostReply, AChangeThatWasMadeSucceeds) {
  start("proto=tcp");
  const auto across_restart = [this](auto change) {
    lose_reply(1);
    const std::size_t connections = relay->clients.size();
    const std::error_code error = outcome_of(std::move(change));
    EXPECT_GT(relay->clients.size(), connections);
    return error;
  };
  EXPECT_FALSE(across_restart(session->create(root, "made", 0644)));
  EXPECT_FALSE(across_restart(session->make_directory(root, "folder", 0755)));
  EXPECT_FALSE(across_restart(session->make_symlink(root, "link", "made")));
  EXPECT_FALSE(across_restart(session->make_node(root, "fifo", {.attributes = {.mode = 0600}})));
  EXPECT_FALSE(across_restart(session->link(file, root, "hard")));
  EXPECT_FALSE(across_restart(session->rename(root, "hard", root, "made")));
  EXPECT_FALSE(across_restart(session->remove(root, "fifo")));
  EXPECT_FALSE(across_restart(session->remove_directory(root, "folder")));
  EXPECT_TRUE(fs::equivalent(served.folder() / "link", served.folder() / "file"));
}

TEST_F(LostReply, AChangeThatWasRefusedStillFails) {
  start("proto=tcp");
  served.run(session->make_directory(root, "folder", 0755));
  lose_reply(1);
  EXPECT_EQ(outcome_of(session->make_directory(root, "folder", 0755)), std::errc::file_exists);
  lose_reply(1);
  EXPECT_EQ(outcome_of(session->remove(root, "absent")), std::errc::no_such_file_or_directory);
  lose_reply(1);
  EXPECT_EQ(outcome_of(session->rename(root, "absent", root, "file")),
            std::errc::no_such_file_or_directory);
  EXPECT_EQ(relay->clients.size(), 4);
}

TEST_F(LostReply, ARenameThatMustSpareItsTargetIsNotRepeatedOntoOne) {
  start("proto=tcp");
  relay->to_server = [this](Extent /*bytes*/, std::size_t /*position*/) {
    if (relay->clients.size() > 1) return;
    relay->cut();
    write_file(served.folder() / "target", pattern(5));
  };
  client::Prior prior = client::Prior::present(file);
  prior.target_absent = true;
  EXPECT_EQ(outcome_of(session->rename(root, "file", root, "target", prior)),
            std::errc::file_exists);
  EXPECT_EQ(fs::file_size(served.folder() / "target"), 5);
}

}  // namespace
}  // namespace keyhole::test
