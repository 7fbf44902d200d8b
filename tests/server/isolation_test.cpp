// One export, or one call, that goes wrong must leave the rest as it was.

#include <deque>

#include <boost/asio/io_context.hpp>

#include "keyhole/rpcrdma/rpc/tcp_client.hpp"
#include "keyhole/rpcrdma/transport/requester.hpp"
#include "server/fixture.hpp"
#include "server/tap.hpp"
#include "support/connected.hpp"

namespace keyhole::test {
namespace {

using namespace nfs3;
using Function = Tap::Function;
using testing::HasSubstr;

// Remembers the status that it was answered with.
struct StatusCall final : rpc::Call {
  template <class... Arguments>
  explicit StatusCall(rpc::Procedure called, const Arguments&... values) {
    procedure = called;
    max_results = max_fixed_results;
    xdr::encode_into(arguments, values...);
  }
  void on_reply(rpc::Reply& reply) override { status = xdr::decode<Status>(reply.results()); }
  void on_failure(std::error_code /*error*/) override {}

  std::optional<Status> status;
};

class Isolation : public testing::Test {
 protected:
  // Two exports, the first of which is to get stuck.
  void serve(bool may_run_context) {
    fs::create_directory(served.outside() / "healthy");
    served.config.exports.push_back(ExportConfig::of(served.outside() / "healthy", trusting));
    served.config.may_run_context = may_run_context;
    served.config.log = [this](const std::string& line) { log += line + "\n"; };
    served.restart();
    stuck.emplace(served);
    file = stuck->create(stuck->root, "file");
    ASSERT_FALSE(stuck->write(file));
  }

  // From a new connection, on a thread whose loop is not the server's.
  void use_healthy_export() {
    io::OwnedLoop own;
    RawNfs client(own, served.server->tcp_address(), {});
    const FileHandle root = client.mount(served.outside() / "healthy");
    const FileHandle made = client.create(root, "made");
    for (int count = 0; count < 3; ++count) EXPECT_FALSE(client.write(made));
    client.call<Commit>({made});
  }

  const std::string_view data = "late";
  std::string log;
  Served served{iwarp_fabric()};
  std::optional<RawNfs> stuck;
  FileHandle file;
};

TEST_F(Isolation, AWriteThatBlocksStopsNoOtherExportAndIsNotRunTwice) {
  for (const bool may_run_context : {false, true}) {
    served.config.exports.resize(1);
    serve(may_run_context);
    io::OwnedLoop own;
    RawNfs again(own, served.server->tcp_address(), {});
    Tap writes(Function::pwrite);
    writes.hold();
    const rpc::Xid xid = RawNfs::new_xid();
    stuck->send(xid, Write::procedure, Write::Arguments{file, 0, 4}, data);
    {
      const Background background(served.loop);
      ASSERT_TRUE(writes.await(own, 1));
      use_healthy_export();
      const std::size_t before = writes.inodes().size();
      again.send(xid, Write::procedure, Write::Arguments{file, 0, 4}, data);
      again.exchange(Null::procedure);
      writes.release();
      EXPECT_EQ(success_in<Write>(again.receive(xid)).count, 4);
      EXPECT_EQ(writes.inodes().size(), before);
    }
    served.loop.context().restart();
    EXPECT_EQ(success_in<Write>(stuck->receive(xid)).count, 4);
    fs::remove(served.folder() / "file");
    fs::remove_all(served.outside() / "healthy");
  }
}

TEST_F(Isolation, SyncsThatBlockTakeNoOtherExportsWorkersAndThoseBehindAreGivenBack) {
  serve(false);
  Tap syncs(Function::fsync);
  syncs.hold(20);  // five eighths of a connection
  std::vector<rpc::Xid> xids(21);
  std::ranges::generate(xids, RawNfs::new_xid);
  for (const rpc::Xid xid : xids) stuck->send(xid, Commit::procedure, Commit::Arguments{file});
  ASSERT_TRUE(syncs.await(served.loop, 20));
  {
    const Background background(served.loop);
    use_healthy_export();
  }
  served.loop.context().restart();
  EXPECT_EQ(error_of([&] { success_in<Commit>(stuck->receive(xids.back())); }), Status::try_later);
  EXPECT_THAT(log, HasSubstr("export: its file system does not answer"));
}

struct SharedConnection : Isolation,
                          testing::WithParamInterface<std::pair<Protocol, std::size_t>> {};

// As when Linux has mounted both exports.
TEST_P(SharedConnection, HasRoomForOtherExportsWhateverIsStuckOnIt) {
  const auto [protocol, size] = GetParam();
  serve(true);
  StatusCall healthy(GetAttr::procedure, stuck->mount(served.outside() / "healthy"));
  Bytes payload(size);
  const Extent extent(payload);
  std::deque<StatusCall> writes;
  io::OwnedLoop own;
  Counters counters;
  MemoryRegistry memory;
  rpc::Client client(
      own.loop(), counters,
      protocol == Protocol::tcp
          ? rpc::tcp_connector(own.loop(), served.server->tcp_address())
          : transport::rdma_connector(own.loop(), served.server->rdma_address(), memory,
                                      {.fabric = fabric::Kind::iwarp, .credits = 64}),
      {.credential = rpc::Credential(stuck->identity, "test")});
  const Background background(served.loop);
  // RPC-over-RDMA allows only one call until the first reply.
  own.loop().exclusively([&] { client.submit(healthy); });
  ASSERT_TRUE(own.run_until([&] { return healthy.status.has_value(); }, patience));
  healthy.status.reset();
  Tap tap(Function::pwrite);
  tap.hold(SIZE_MAX);
  own.loop().exclusively([&] {
    for (std::uint64_t index = 0; index < 200; ++index) {
      const Write::Arguments arguments{file, index * size, static_cast<std::uint32_t>(size)};
      StatusCall& write = writes.emplace_back(Write::procedure, arguments, arguments.count);
      write.argument_payload = {&extent, 1};
      client.submit(write);
    }
    client.submit(healthy);
  });
  EXPECT_TRUE(own.run_until([&] { return healthy.status.has_value(); }, patience));
  EXPECT_EQ(healthy.status, Status::ok);
  EXPECT_EQ(writes.front().status, std::nullopt);
  EXPECT_EQ(writes[100].status, Status::try_later);
}

INSTANTIATE_TEST_SUITE_P(Isolation, SharedConnection,
                         testing::Values(std::pair(Protocol::tcp, 4 * KiB),
                                         std::pair(Protocol::rdma, 4 * KiB),
                                         std::pair(Protocol::rdma, MiB)));

TEST_F(Isolation, AClientThatHasItsShareOfAnExportHoldsUpNoOtherClient) {
  served.config.exports.front() =
      ExportConfig::of(served.folder(), trusting, {Network::parse("127.0.0.0/8")});
  serve(false);
  Tap listings(Function::fdopendir);
  listings.hold(SIZE_MAX);
  for (int count = 0; count < 24; ++count)
    stuck->send(RawNfs::new_xid(), ReadDirectory::procedure,
                ReadDirectory::Arguments{stuck->root, 0, {}, 4096});
  ASSERT_TRUE(listings.await(served.loop, 20));
  RawNfs other(served.loop, served.server->tcp_address(),
               {.address = io::Address::parse("127.0.0.2")});
  EXPECT_FALSE(other.error<Lookup>({stuck->root, "file"}));
  EXPECT_EQ(listings.inodes().size(), 20);
  EXPECT_EQ(log, "");
}

TEST_F(Isolation, OnlyTheNewestCopiesOfAStuckCallAreKept) {
  serve(false);
  Tap syncs(Function::fsync);
  syncs.hold();
  const rpc::Xid xid = RawNfs::new_xid();
  const MakeDirectory::Arguments arguments{{stuck->root, "folder"}};
  stuck->send(xid, MakeDirectory::procedure, arguments);
  ASSERT_TRUE(syncs.await(served.loop, 1));
  // More than a connection has room for, so the NULL call is read only if some are let go.
  RawNfs again(served);
  for (int copy = 0; copy < 100; ++copy) again.send(xid, MakeDirectory::procedure, arguments);
  again.exchange(Null::procedure);
  syncs.release();
  EXPECT_TRUE(success_in<MakeDirectory>(again.receive(xid)).file);
}

TEST_F(Isolation, ARemovedFileIsClosedBeforeTheReplyAndIsStaleAfterIt) {
  serve(true);
  const auto is_open = [] {
    return std::ranges::any_of(fs::directory_iterator("/proc/self/fd"), [](const fs::path& link) {
      std::error_code gone;
      return fs::read_symlink(link, gone).filename().string().starts_with("file");
    });
  };
  ASSERT_FALSE(stuck->read(file) || stuck->stat(file));
  ASSERT_TRUE(is_open());
  stuck->call<Remove>({stuck->root, "file"});
  EXPECT_FALSE(is_open());
  EXPECT_THAT((std::array{stuck->read(file), stuck->write(file), stuck->stat(file)}),
              testing::Each(Status::stale));
}

TEST_F(Isolation, ACallThatFailsLeavesNoNameAndIsLogged) {
  serve(false);
  const DirectoryAndName where{stuck->root, "new"};
  const std::array<std::function<std::error_code()>, 6> makers{
      [&] { return stuck->error<Create>({where}); },
      [&] { return stuck->error<Create>({where, {Create::How::Mode::exclusive}}); },
      [&] { return stuck->error<MakeDirectory>({where}); },
      [&] { return stuck->error<MakeSymlink>({where, {}, "target"}); },
      [&] { return stuck->error<MakeNode>({where}); },
      [&] { return stuck->error<Link>({file, where}); }};
  for (const auto& make : makers) {
    Tap syncs(Function::fsync);
    syncs.fail_next(EIO);
    EXPECT_EQ(make(), Status::io_error);
    EXPECT_FALSE(fs::exists(fs::symlink_status(served.folder() / "new")));
  }
  EXPECT_THAT(log, HasSubstr("export: a sync failed: Input/output error"));
}

TEST_F(Isolation, ARefusedChangeOfModeOrOwnerLeavesTheData) {
  serve(false);
  stuck->call<SetAttr>({file, {.mode = 0666}});
  stuck->identity = {.uid = 54321, .gid = 54321};
  for (const NewAttributes& wanted :
       {NewAttributes{.mode = 0600, .size = 0}, NewAttributes{.uid = 54321, .size = 0}}) {
    EXPECT_EQ(stuck->error<SetAttr>({file, wanted}), Status::not_owner);
    EXPECT_EQ(fs::file_size(served.folder() / "file"), 4);
  }
}

}  // namespace
}  // namespace keyhole::test
