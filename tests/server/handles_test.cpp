// File handles last as long as their files, and no longer.

#include <fcntl.h>

#include <fstream>

#include "keyhole/server/exports/export_builder.hpp"
#include "keyhole/server/nfs3/conversions.hpp"
#include "keyhole/server/state/state_folder.hpp"
#include "server/fixture.hpp"
#include "server/tap.hpp"

namespace keyhole::test {
namespace {

using namespace nfs3;
using namespace std::chrono_literals;
using testing::HasSubstr;

class Handles : public ServerTest {
 protected:
  Handles() {
    fs::create_directories(at("a/b/c"));
    make_file(at("a/b/c/file"));
    folder = nfs->find("a/b/c");
    file = nfs->find("a/b/c/file");
  }

  // ACCESS never uses a file that is open already, so it must find it.
  std::error_code find(const FileHandle& handle) {
    std::error_code error;
    for (int tries = 0; tries < 60; ++tries) {
      error = nfs->error<CheckAccess>({handle});
      if (error != Status::try_later) break;
    }
    return error;
  }

  std::uint64_t rescans() const { return served.server->statistics().rescans; }

  FileHandle folder;
  FileHandle file;
};

TEST_F(Handles, SurviveAClientsRenamesAndLinksWithoutASearch) {
  nfs->call<Rename>({{root, "a"}, {root, "z"}});
  nfs->call<Rename>({{folder, "file"}, {root, "moved"}});
  EXPECT_FALSE(find(file) || find(folder));
  nfs->call<Link>({file, {folder, "second"}});
  nfs->call<Remove>({folder, "second"});
  EXPECT_FALSE(find(file));
  nfs->call<Link>({file, {folder, "third"}});
  nfs->call<Remove>({root, "moved"});
  EXPECT_FALSE(find(file));
  EXPECT_EQ(nfs->find("z/b/c/third"), file);
  EXPECT_EQ(rescans(), 0);
}

TEST_F(Handles, SurviveRenamesOnTheServer) {
  fs::rename(at("a/b"), at("elsewhere"));
  EXPECT_FALSE(find(folder));
  fs::rename(at("elsewhere/c/file"), at("a/other"));
  make_file(at("elsewhere/c/file"));
  EXPECT_FALSE(find(file));
  EXPECT_EQ(nfs->call<Lookup>({folder, ".."}).file, nfs->find("elsewhere"));
  EXPECT_EQ(nfs->find("a/other"), file);
}

TEST_F(Handles, SurviveTheLossOfTheOnlyNameThatTheServerKnew) {
  fs::create_hard_link(at("a/b/c/file"), at("a/unseen"));
  nfs->call<Remove>({folder, "file"});
  EXPECT_FALSE(find(file));
}

TEST_F(Handles, SurviveARestartEvenIfTheFileMovedMeanwhile) {
  const std::uint64_t file_system = nfs->call<GetAttr>({file}).filesystem_id;
  served.server.reset();
  fs::rename(at("a/b"), at("elsewhere"));
  restart();
  EXPECT_EQ(nfs->root, root);
  EXPECT_FALSE(find(file) || find(folder) || nfs->read(file));
  EXPECT_LE(rescans(), 2);
  EXPECT_EQ(nfs->find("elsewhere/c/file"), file);
  EXPECT_EQ(nfs->call<GetAttr>({file}).filesystem_id, file_system);
}

TEST_F(Handles, NeverGoStaleWhileAFolderAboveKeepsBeingRenamed) {
  const std::jthread renamer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      for (const auto& [from, to] : {std::pair("a", "z"), {"z", "a"}}) {
        fs::rename(at(from), at(to));
        std::this_thread::sleep_for(1ms);
      }
    }
  });
  for (int round = 0; round < 10; ++round) {
    restart();
    EXPECT_NE(find(file), Status::stale);
  }
}

TEST_F(Handles, HaveAKeyThatNoClientCanReach) {
  served.config.state_folder = at("a/state");
  restart();
  EXPECT_EQ(error_of([&] { nfs->find("a/state/handle-key"); }), Status::access_denied);
  EXPECT_EQ(nfs->error<Rename>({{nfs->find("a"), "state"}, {nfs->root, "moved"}}),
            Status::access_denied);
  served.config.state_folder = served.folder();
  EXPECT_EQ(error_of([&] { served.restart(); }), Errc::invalid_option);
}

TEST_F(Handles, SurviveAMoveOfTheExportIfItHasAnFsid) {
  served.config.exports[0].fsid = "7";
  restart();
  const FileHandle kept = nfs->find("a/b/c/file");
  served.config.exports[0].directory = served.outside() / "moved";
  fs::rename(served.folder(), served.outside() / "moved");
  served.restart();
  nfs.emplace(served.loop, served.server->tcp_address(), RawNfs::Origin{});
  EXPECT_FALSE(find(kept));
  EXPECT_EQ(find(file), Status::stale);
}

TEST_F(Handles, SurviveBeingForgottenByAFullIndex) {
  served.config.index_memory = 8 * KiB;
  restart();
  ASSERT_EQ(nfs->find("a/b/c/file"), file);
  for (int count = 0; count < 200; ++count) {
    make_file(at(std::to_string(count)));
    nfs->find(std::to_string(count));
  }
  EXPECT_LT(served.server->statistics().indexed_files, 100);
  EXPECT_FALSE(find(file));
}

TEST_F(Handles, StayStaleOnceTheFileIsDeleted) {
  const FileHandle by_client = nfs->create(folder, "gone");
  const FileHandle replaced = nfs->create(folder, "replaced");
  nfs->create(folder, "new");
  nfs->call<Remove>({folder, "gone"});
  nfs->call<Rename>({{folder, "new"}, {folder, "replaced"}});
  EXPECT_EQ(find(by_client), Status::stale);
  EXPECT_EQ(find(replaced), Status::stale);
  EXPECT_EQ(rescans(), 0);

  fs::remove_all(at("a/b"));
  for (int round = 0; round < 2; ++round) {
    for (const FileHandle& handle : {by_client, replaced, file, folder})
      EXPECT_EQ(find(handle), Status::stale);
    fs::create_directories(at("a/b/c"));  // most file systems give these the same inodes
    for (const char* name : {"file", "gone", "replaced"}) make_file(at("a/b/c") / name);
    restart();
  }
}

TEST_F(Handles, AreStaleOutsideTheExportAfterARestartToo) {
  fs::rename(at("a/b"), served.outside() / "b");
  restart();
  EXPECT_EQ(find(file), Status::stale);
  EXPECT_EQ(find(folder), Status::stale);
}

TEST_F(Handles, AreStaleUnderAnotherKey) {
  served.config.state_folder = served.outside() / "other state";
  restart();
  EXPECT_EQ(find(root), Status::stale);
  EXPECT_EQ(find(file), Status::stale);
}

TEST(Rescan, IsSharedAndSaysTryLaterOnlyWhileItIsSlow) {
  const TemporaryFolder top;
  std::vector<server::FileKey> keys;
  server::Creators creators({});
  {
    server::Tree earlier(top.path(), {.index_memory = MiB}, creators, {});
    for (const char* name : {"one", "two", "three"}) {
      make_file(top.path() / name);
      keys.push_back({earlier.child_of(earlier.root(), {name, EINVAL}).id()});
    }
  }
  server::Tree tree(top.path(), {.index_memory = MiB}, creators, {});
  const auto status_of = [&](const server::FileKey& key) {
    try {
      return tree.find(key).id() == key.id ? Status::ok : Status::server_fault;
    } catch (const server::FsError& error) {
      return server::status_of(error);
    }
  };
  Tap walks(Tap::Function::fdopendir);
  walks.hold();
  for (const server::FileKey& key : keys) EXPECT_EQ(status_of(key), Status::try_later);
  walks.release();
  for (int round = 0; round < 3000 && tree.indexed_files() < keys.size(); ++round)
    std::this_thread::sleep_for(10ms);
  for (const server::FileKey& key : keys) EXPECT_EQ(status_of(key), Status::ok);
  EXPECT_EQ(tree.rescans(), 1);
}

TEST(FileIndex, GivesNoPathThroughACycle) {
  using server::IndexKey;
  using enum server::FileIndex::OtherNames;
  server::FileIndex index(IndexKey{1}, MiB);
  for (std::uint64_t file = 2; file < 9; ++file)
    index.remember({IndexKey{file}, IndexKey{file - 1}, "x"}, none);
  EXPECT_THAT(index.paths_of(IndexKey{4}), testing::ElementsAre("./x/x/x"));
  index.remember({IndexKey{3}, IndexKey{6}, "x"}, none);
  EXPECT_THAT(index.paths_of(IndexKey{8}), testing::IsEmpty());
}

// What format 1 wrote must always be read.
TEST(StoredState, OfFormat1StillOpens) {
  const TemporaryFolder state;
  std::ofstream(state.path() / "handle-key")
      << "keyhole-state 1\n000102030405060708090a0b0c0d0e0f\n";
  const server::HandleSealer sealer(server::load_handle_key(state.path()));
  const FileHandle handle(
      from_hex("01010800"
               "1111111111111111"
               "0000000000000002"
               "3333333333333333"
               "0200000044444444"
               "58639d71f5079c53f725f1fffc31411e"));
  const auto contents = sealer.unseal(handle.bytes()).value();
  EXPECT_EQ(contents.export_id, server::ExportId{0x1111111111111111});
  EXPECT_EQ(contents.file.id, (server::FileId{2, 0x3333333333333333}));
  EXPECT_EQ(contents.file.kernel.size, 8);
  EXPECT_EQ(FileHandle(sealer.seal(contents).bytes()), handle);

  std::ofstream(state.path() / "creators") << "\n2 3 1000 .\n4 5 10\n6 7 1001 .";
  server::Creators creators(state.path() / "creators");
  EXPECT_EQ(creators.find({2, 3}), 1000);
  EXPECT_EQ(creators.find({4, 5}), std::nullopt);
  EXPECT_EQ(creators.find({6, 7}), 1001);
  const auto built = server::ExportBuilder({}).build({{.directory = state.path(), .fsid = "7"}});
  EXPECT_EQ(built.exports->begin()->volume()->id(), server::ExportId{0x36ba5f31092b5d96});
}

TEST(StoredState, IsPrivateAndIsNeverReplaced) {
  const TemporaryFolder top;
  const fs::path folder = top.path() / "new/state";
  const server::HashKey key = server::load_handle_key(folder);
  EXPECT_EQ(server::load_handle_key(folder), key);
  EXPECT_EQ(fs::status(folder / "handle-key").permissions(), fs::perms{0600});
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);

  for (const auto& [text, complaint] : {std::pair("keyhole-state 2\n", "use a newer server"),
                                        {"", "is damaged"},
                                        {"keyhole-state 1\n0011\n", "is damaged"}}) {
    std::ofstream(folder / "handle-key") << text;
    EXPECT_THAT(error_of([&] { server::load_handle_key(folder); }).message(), HasSubstr(complaint));
    EXPECT_EQ(fs::file_size(folder / "handle-key"), std::strlen(text));
  }
}

}  // namespace
}  // namespace keyhole::test
