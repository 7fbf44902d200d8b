// Clients that ask for too much, or do not do their part. Another client must get along all the
// while.

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/fabric/loop/faults.hpp"
#include "keyhole/rpcrdma/io/coro/detach.hpp"
#include "keyhole/rpcrdma/io/os/socket.hpp"
#include "server/fixture.hpp"
#include "support/raw_peer.hpp"

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Limits : public testing::Test {
 protected:
  Limits() {
    write_file(served.folder() / "file", data);
    served.config.exports = {ExportConfig::of(served.folder(), trusting)};
    served.config.log = [this](const std::string& line) { log += line + "\n"; };
    served.restart();
  }

  void restart_with(const rpc::Patience& waits) {
    served.config.patience = waits;
    served.restart();
  }

  testing::AssertionResult logs(std::string_view words) {
    if (served.loop.run_until([&] { return log.find(words) != std::string::npos; }, patience))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the log has only: " << log;
  }

  testing::AssertionResult serves_others() {
    for (const char* options : {"proto=rdma", "proto=tcp"}) {
      client::Session session(served.loop.loop(), served.url(options));
      served.run(session.mount());
      Bytes copy(data.size());
      served.run(session.read(served.run(session.open("file", FollowLink::yes)), 0, Extent(copy)));
      if (auto same = same_bytes(copy, data); !same) return same;
    }
    return testing::AssertionSuccess();
  }

  RawNfs stranger() {
    return {
        served.loop, served.server->tcp_address(), {.address = io::Address::parse("127.0.0.2")}};
  }

  void ask_and_never_read(RawNfs& nfs) {
    const nfs3::FileHandle file = RawNfs(served).find("file");
    for (int count = 0; count < 200; ++count)
      nfs.send(RawNfs::new_xid(), nfs3::Read::procedure, nfs3::Read::Arguments{file, 0, MiB});
  }

  const Bytes data = pattern(2 * MiB);
  std::string log;
  Served served{iwarp_fabric()};
};

TEST_F(Limits, AConnectionThatIsResetIsLoggedAndOneThatIsClosedIsNot) {
  EXPECT_TRUE(serves_others());
  {
    io::Socket socket(served.loop.loop(),
                      io::Socket::start_connecting(served.server->tcp_address(), {}), [] {});
    EXPECT_TRUE(serves_others());
    socket.reset_on_close();
  }
  EXPECT_TRUE(logs("Connection reset by peer"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;
}

TEST_F(Limits, AHandshakeThatIsNeverFinishedIsCutOff) {
  for (const bool rdma : {true, false}) {
    restart_with({.handshake = 300ms});
    log.clear();
    const auto socket = io::Socket::start_connecting(
        rdma ? served.server->rdma_address() : served.server->tcp_address(), {});
    EXPECT_TRUE(logs("did not finish connecting"));
    char byte = 0;
    EXPECT_EQ(::recv(socket.get(), &byte, 1, 0), 0);
  }
}

TEST_F(Limits, ARecordThatIsNeverFinishedEndsATcpConnection) {
  restart_with({.handshake = 1h, .stall = 200ms});
  const auto socket = io::Socket::start_connecting(served.server->tcp_address(), {});
  ASSERT_EQ(::send(socket.get(), "\x80\x01\x01\x01half", 8, MSG_NOSIGNAL), 8);
  EXPECT_TRUE(logs("stopped sending its data"));
}

TEST_F(Limits, RepliesThatAreNeverReadEndATcpConnection) {
  restart_with({.stall = 200ms});
  RawNfs deaf = stranger();
  ask_and_never_read(deaf);
  EXPECT_TRUE(logs("127.0.0.2"));
  EXPECT_THAT(log, HasSubstr("taking its replies"));
  EXPECT_TRUE(serves_others());
}

TEST_F(Limits, ReadsThatAreNeverAnsweredAndWritesThatAreNeverTakenEndAnRdmaConnection) {
  for (const bool writes : {true, false}) {
    restart_with({.stall = 500ms});
    log.clear();
    Bytes memory(16 * MiB);
    std::filesystem::resize_file(served.folder() / "file", memory.size());
    io::OwnedLoop own_loop;
    client::Session session(own_loop.loop(), served.url("poll=0"));
    File file;
    {
      const Background serving(served.loop);
      io::run_task(own_loop, session.mount());
      file = io::run_task(own_loop, session.open("file", FollowLink::yes));
    }
    served.loop.poll();  // which lets a loop that was stopped run again
    io::Task<std::size_t> task = writes ? session.write(file, 0, Extent(memory), Durability::stable)
                                        : session.read(file, 0, Extent(memory));
    task.start({}, [](void*) noexcept {}, nullptr);
    for (int call = 0; call < 16; ++call) own_loop.poll();
    EXPECT_TRUE(logs("stopped sending its data or taking its replies"));
    EXPECT_TRUE(serves_others());
    session.close();
  }
}

TEST_F(Limits, OverrunCreditsEndOnlyThatConnection) {
  served.config.rdma.credits = 4;
  served.restart();
  Counters counters;
  RawPeer greedy(served.loop,
                 fabric::connect(fabric::Kind::iwarp, served.loop.loop(),
                                 served.server->rdma_address(), {.counters = &counters}),
                 {});
  greedy.await_established();
  Bytes null_call;
  xdr::encode_into(null_call, 1U, 1U, 4U, 0U, 0U, 0U, 0U, 1U, 0U, 2U, nfs3::Null::procedure, 0U, 0U,
                   0U, 0U);
  for (int count = 0; count < 100; ++count) greedy.send(null_call);
  EXPECT_TRUE(logs("no buffer was posted"));
  EXPECT_TRUE(serves_others());
}

TEST_F(Limits, HugeCountsAreClippedOrRefused) {
  RawNfs nfs(served);
  const nfs3::FileHandle file = nfs.find("file");
  EXPECT_EQ(nfs.call<nfs3::Read>({file, 0, UINT32_MAX}).count, MiB);
  EXPECT_EQ(nfs.call<nfs3::Read>({file, UINT64_MAX, UINT32_MAX}).count, 0);
  EXPECT_TRUE(nfs.list(nfs.root, 0, UINT32_MAX).ended);
  EXPECT_EQ(error_of([&] { nfs.call<nfs3::Write>({file, 0, UINT32_MAX}, UINT32_MAX); }),
            rpc::Rejection::garbage_arguments);
  EXPECT_EQ(error_of([&] { nfs.exchange(nfs3::Lookup::procedure, nfs.root, UINT32_MAX); }),
            rpc::Rejection::garbage_arguments);

  const auto socket = io::Socket::start_connecting(served.server->tcp_address(), {});
  ASSERT_EQ(::send(socket.get(), "\xFF\xFF\xFF\xFF", 4, MSG_NOSIGNAL), 4);
  EXPECT_TRUE(logs("oversized"));
  EXPECT_TRUE(serves_others());
}

TEST_F(Limits, OneAddressGetsHalfOfTheConnections) {
  served.config.max_connections = 8;
  served.restart();
  std::list<RawNfs> many;
  while (many.size() < 4)
    many.emplace_back(served.loop, served.server->tcp_address(),
                      RawNfs::Origin{.address = io::Address::parse("127.0.0.2")})
        .exchange(nfs3::Null::procedure);
  EXPECT_TRUE(error_of([&] { stranger().exchange(nfs3::Null::procedure); }));
  EXPECT_TRUE(logs("raise --max-connections"));
  EXPECT_TRUE(serves_others());

  many.pop_back();
  EXPECT_TRUE(served.loop.run_until(
      [&] { return served.server->statistics().loops[0].connections == 3; }, patience));
  served.loop.poll();
  EXPECT_FALSE(error_of([&] { stranger().exchange(nfs3::Null::procedure); }));
}

TEST_F(Limits, OneAddressGetsHalfOfTheMemory) {
  served.config.max_memory = 16 * MiB;
  served.restart();
  RawNfs deaf = stranger();
  ask_and_never_read(deaf);
  served.loop.run_until([] { return false; }, 300ms);
  EXPECT_LT(served.server->statistics().loops[0].bytes_read,
            20 * MiB);  // with what the sockets hold; 32 MiB more with no limit
  EXPECT_TRUE(serves_others());
}

TEST(Leftovers, NoReplyCarriesMemoryFromAnEarlierOne) {
  Served served{loop_fabric()};
  const Bytes secret(64 * KiB, std::byte{0xA5});
  write_file(served.folder() / "secret", secret);
  write_file(served.folder() / "odd", Bytes(1));
  fs::create_symlink("x", served.folder() / "l");
  const auto leaks = [&](std::span<const std::byte> sent) {
    return !std::ranges::search(sent, std::span(secret).first(3)).empty();
  };

  for (const char* options : {"chunks=auto", "chunks=always"}) {
    client::Session session(served.loop.loop(), served.url(options));
    served.run(session.mount());
    Bytes buffer(secret.size());
    for (const std::size_t size : {4 * KiB, 64 * KiB})
      served.run(session.read(served.run(session.open("secret", FollowLink::yes)), 0,
                              Extent(buffer).first(size)));
    std::size_t transfers = 0;
    fabric::loop::inject_faults(served.loop.loop(), [&](const fabric::loop::Event& event) {
      if (event.transfer != nullptr && ++transfers > 0) {
        EXPECT_FALSE(leaks(event.transfer->local.bytes()));
      }
      return fabric::loop::Fault{};
    });
    for (const std::size_t size : {4 * KiB, 64 * KiB})
      served.run(session.read(served.run(session.open("odd", FollowLink::yes)), 0,
                              Extent(buffer).first(size)));
    served.run(session.read_link(served.run(session.open("l", FollowLink::no))));
    served.run(session.list(served.run(session.open("", FollowLink::no))));
    fabric::loop::inject_faults(served.loop.loop(), {});
    EXPECT_GT(transfers, 10);
  }

  RawNfs nfs(served);
  nfs.call<nfs3::Read>({nfs.find("secret"), 0, 64 * KiB});
  EXPECT_FALSE(leaks(
      nfs.exchange(nfs3::Read::procedure, nfs3::Read::Arguments{nfs.find("odd"), 0, 64 * KiB})));
  EXPECT_FALSE(leaks(nfs.exchange(nfs3::ReadDirectory::procedure,
                                  nfs3::ReadDirectory::Arguments{nfs.root, 0, {}, 4096})));
}

}  // namespace
}  // namespace keyhole::test
