// Other exports take the place of a running server's.

#include "server/fixture.hpp"
#include "server/tap.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

class Reload : public ServerTest {
 protected:
  void reload(const fs::path& path, const ExportOptions& options) const {
    served.server->reload({ExportConfig::of(path, options)});
  }

  bool eventually(const std::function<bool()>& holds) {
    for (int round = 0; round < 3000; ++round) {
      if (holds()) return true;
      served.loop.run_until([] { return false; }, std::chrono::milliseconds(10));
    }
    return false;
  }

  const nfs3::FileHandle file = nfs->create(root, "file");
};

TEST_F(Reload, JudgesLaterCallsAndLeavesRunningOnesAndTheVerifierAlone) {
  ASSERT_FALSE(nfs->write(file));
  const nfs3::Verifier verifier = nfs->call<nfs3::Commit>({file}).verifier;

  Tap syncs(Tap::Function::fsync);
  syncs.hold();
  const rpc::Xid running = RawNfs::new_xid();
  nfs->send(running, nfs3::Commit::procedure, nfs3::Commit::Arguments{file});
  ASSERT_TRUE(syncs.await(served.loop, 1));
  reload(served.folder(), {.squash = Squash::none});
  EXPECT_EQ(nfs->write(file), nfs3::Status::read_only);
  EXPECT_FALSE(nfs->read(file));
  syncs.release();
  EXPECT_EQ(success_in<nfs3::Commit>(nfs->receive(running)).verifier, verifier);

  reload(served.folder(), trusting);
  EXPECT_EQ(nfs->call<nfs3::Commit>({file}).verifier, verifier);
  const TemporaryFolder other;
  reload(other.path(), trusting);
  EXPECT_EQ(nfs->read(file), nfs3::Status::stale);
}

TEST_F(Reload, EndsARightAtOnceOnEveryLoopThoughTheFileIsOpen) {
  served.config.threads = 2;
  restart();
  RawNfs second(served);
  for (RawNfs* client : {&*nfs, &second, &*nfs, &second}) ASSERT_FALSE(client->read(file));
  served.server->reload(
      {ExportConfig::of(served.folder(), trusting, {Network::parse("192.0.2.1")})});
  for (RawNfs* client : {&*nfs, &second})
    EXPECT_EQ(client->read(file), nfs3::Status::access_denied);
}

TEST_F(Reload, ThatFailsChangesNothing) {
  EXPECT_EQ(error_of([&] { reload(at("missing"), trusting); }),
            std::errc::no_such_file_or_directory);
  EXPECT_FALSE(nfs->write(file));
}

TEST_F(Reload, LetsGoOfAnExportThatIsWithdrawn) {
  const auto is_held = [&] {
    return std::ranges::any_of(fs::directory_iterator("/proc/self/fd"), [&](const fs::path& link) {
      std::error_code gone;
      return fs::read_symlink(link, gone)
          .string()
          .starts_with(fs::canonical(served.folder()).string());
    });
  };
  ASSERT_FALSE(nfs->write(file));
  ASSERT_TRUE(is_held());
  served.server->reload({});
  EXPECT_TRUE(eventually([&] { return !is_held(); }));
}

TEST_F(Reload, ServesAnEntryThatHadToWaitOnceItCanBe) {
  std::mutex mutex;
  std::string log;
  served.config.log = [&](const std::string& line) {
    const std::scoped_lock lock(mutex);
    log += line + "\n";
  };
  ExportConfig late = ExportConfig::of(served.outside() / "late", trusting);
  late.may_wait = true;
  served.config.exports.push_back(late);
  restart();
  EXPECT_EQ(error_of([&] { nfs->mount(late.directory); }), nfs3::Status::access_denied);
  EXPECT_FALSE(nfs->read(file));
  fs::create_directory(late.directory);
  EXPECT_TRUE(eventually([&] { return !error_of([&] { nfs->mount(late.directory); }); }));
  served.server.reset();
  EXPECT_THAT(log, HasSubstr("late: No such file or directory (it will be tried again)"));
}

}  // namespace
}  // namespace keyhole::test
