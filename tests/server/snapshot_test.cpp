// Another snapshot of the exports takes the place of a loop's.

#include "keyhole/server/core/shard.hpp"
#include "server/fixture.hpp"
#include "server/tap.hpp"

namespace keyhole::test {
namespace {

TEST(ExportSnapshot, JudgesLaterCallsAndLeavesRunningOnesAndTheVerifierAlone) {
  const TemporaryFolder folder;
  io::OwnedLoop loop;
  server::SharedState shared({.exports = {ExportConfig::of(folder.path(), trusting)}});
  server::Shard shard(loop.loop(), server::Shard::Thread::fixed, shared);
  const auto replace = [&](const std::filesystem::path& path, const ExportOptions& options) {
    shared.exports = std::make_shared<const server::ExportSet>(
        std::vector{ExportConfig::of(path, options)}, shared.storage, shared.exports.get());
    shard.replace_exports(shared.exports);
  };
  RawNfs client(loop, shard.tcp.listen(io::Address::loopback()), {});
  const nfs3::FileHandle file = client.create(client.mount(folder.path()), "file");
  ASSERT_FALSE(client.write(file));
  const nfs3::Verifier verifier = client.call<nfs3::Commit>({file}).verifier;

  Tap syncs(Tap::Function::fsync);
  syncs.hold();
  const rpc::Xid running = RawNfs::new_xid();
  client.send(running, nfs3::Commit::procedure, nfs3::Commit::Arguments{file});
  ASSERT_TRUE(syncs.await(loop, 1));
  replace(folder.path(), {.squash = Squash::none});
  EXPECT_EQ(client.write(file), nfs3::Status::read_only);
  EXPECT_FALSE(client.read(file));
  syncs.release();
  EXPECT_EQ(success_in<nfs3::Commit>(client.receive(running)).verifier, verifier);

  replace(folder.path(), trusting);
  EXPECT_EQ(client.call<nfs3::Commit>({file}).verifier, verifier);
  const TemporaryFolder other;
  replace(other.path(), trusting);
  EXPECT_EQ(client.read(file), nfs3::Status::stale);
}

}  // namespace
}  // namespace keyhole::test
