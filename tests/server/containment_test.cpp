// No request reaches outside the export.

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>

#include "server/raw_nfs.hpp"

namespace keyhole::test {
namespace {

namespace fs = std::filesystem;
using namespace nfs3;
using namespace std::chrono_literals;

class Containment : public testing::Test {
 protected:
  Containment() {
    fs::create_directory(secrets);
    write_file(secret, pattern(10));
    fs::create_directory(served.folder() / "inside");
    write_file(served.folder() / "inside/file", pattern(20));
    fs::create_symlink(secret, served.folder() / "to-file");
    fs::create_symlink(secrets, served.folder() / "to-folder");
  }

  void SetUp() override { ASSERT_EQ(::stat(secret.c_str(), &before), 0); }

  void TearDown() override {
    struct stat after{};
    ASSERT_EQ(::stat(secret.c_str(), &after), 0);
    EXPECT_EQ(
        std::tie(after.st_ctim.tv_sec, after.st_ctim.tv_nsec, after.st_mode, after.st_mtime),
        std::tie(before.st_ctim.tv_sec, before.st_ctim.tv_nsec, before.st_mode, before.st_mtime));
    EXPECT_TRUE(same_bytes(read_file(secret), pattern(10)));
    EXPECT_EQ(std::distance(fs::directory_iterator(secrets), {}), 1);
  }

  Served served{loop_fabric()};
  fs::path secrets = served.outside() / "secrets";
  fs::path secret = secrets / "file";
  struct stat before{};
  RawNfs nfs{served};
};

TEST_F(Containment, TheRootIsItsOwnParent) {
  EXPECT_EQ(nfs.find(".."), nfs.root);
  EXPECT_EQ(nfs.find("inside/../../.."), nfs.root);
  EXPECT_EQ(error_of([&] { nfs.find("../secrets"); }), Status::not_found);
}

TEST_F(Containment, NoProcedureTakesAPathForAName) {
  const std::string absolute = secret;
  for (const std::string_view name :
       {std::string_view("../secrets/file"), std::string_view("../secrets/new"),
        std::string_view("to-folder/new"), std::string_view(absolute), std::string_view("..\0x", 4),
        std::string_view()}) {
    const DirectoryAndName where{nfs.root, name};
    const DirectoryAndName harmless{nfs.root, "inside"};
    for (const std::error_code error :
         {nfs.error<Lookup>(where), nfs.error<Create>({where, {.attributes = {.size = 0}}}),
          nfs.error<MakeDirectory>({where}), nfs.error<MakeSymlink>({where, {}, "x"}),
          nfs.error<Remove>(where), nfs.error<RemoveDirectory>(where), nfs.error<MakeNode>({where}),
          nfs.error<Link>({nfs.find("inside/file"), where}), nfs.error<Rename>({where, harmless}),
          nfs.error<Rename>({harmless, where})}) {
      EXPECT_EQ(error, Status::access_denied) << name;
    }
  }
  EXPECT_EQ(nfs.error<Rename>({{nfs.root, ".."}, {nfs.root, "parent"}}), Status::invalid);
  EXPECT_EQ(nfs.error<RemoveDirectory>({nfs.root, ".."}), Status::invalid);
  EXPECT_EQ(nfs.error<Create>({{nfs.root, ".."}}), Status::exists);
}

TEST_F(Containment, LinksAreNeverFollowed) {
  const FileHandle to_file = nfs.find("to-file");
  const FileHandle to_folder = nfs.find("to-folder");
  EXPECT_EQ(nfs.call<GetAttr>({to_file}).type, FileType::symbolic_link);
  EXPECT_EQ(nfs.read(to_file), Status::invalid);
  EXPECT_EQ(nfs.write(to_file), Status::invalid);
  EXPECT_EQ(nfs.error<SetAttr>({to_file, {.size = 0}}), Status::invalid);
  EXPECT_EQ(nfs.error<Create>({{nfs.root, "to-file"}, {.attributes = {.size = 0}}}),
            Status::exists);
  EXPECT_EQ(nfs.error<Lookup>({to_folder, "file"}), Status::not_a_directory);
  EXPECT_EQ(nfs.error<Create>({{to_folder, "new"}}), Status::not_a_directory);
  EXPECT_EQ(nfs.error<ReadDirectory>({.directory = to_folder, .max_size = 200}),
            Status::not_a_directory);

  nfs.call<SetAttr>(
      {to_file,
       {.mode = 0777, .uid = ::geteuid(), .modified = {NewTime::How::client_time, {5, 0}}}});
  EXPECT_EQ(nfs.call<GetAttr>({to_file}).modified.seconds, 5);
  nfs.call<Link>({to_file, {nfs.root, "hard"}});
  EXPECT_TRUE(fs::is_symlink(served.folder() / "hard"));
}

TEST_F(Containment, SpecialFilesAreNeverOpened) {
  ASSERT_EQ(::mkfifo((served.folder() / "fifo").c_str(), 0666), 0);
  const FileHandle fifo = nfs.find("fifo");
  EXPECT_EQ(nfs.read(fifo), Status::invalid);
  EXPECT_EQ(nfs.write(fifo), Status::invalid);
  EXPECT_EQ(nfs.error<Commit>({fifo}), Status::invalid);
}

TEST_F(Containment, MountGivesOnlyWhatIsInside) {
  const std::string root = served.folder();
  EXPECT_EQ(nfs.mount(root + "//inside/"), nfs.find("inside"));
  for (const std::string& path : {secrets.string(), root + "/../secrets", root + "/..", root + "x",
                                  std::string("/"), std::string("inside"), std::string()}) {
    EXPECT_EQ(error_of([&] { nfs.mount(path); }), Status::access_denied) << path;
  }
  EXPECT_EQ(error_of([&] { nfs.mount(root + "/to-folder"); }), Status::not_a_directory);
}

TEST_F(Containment, AnAlteredHandleIsStale) {
  const FileHandle good = nfs.find("inside/file");
  ASSERT_FALSE(nfs.read(good));
  for (std::size_t index = 0; index < good.bytes().size(); ++index) {
    Bytes bytes(good.bytes().begin(), good.bytes().end());
    bytes[index] ^= std::byte{1};
    EXPECT_EQ(nfs.read(FileHandle(bytes)), Status::stale) << index;
    EXPECT_EQ(nfs.read(FileHandle(good.bytes().first(index))), Status::stale) << index;
  }
}

TEST_F(Containment, AHandleDoesNotPassToTheNextFileWithItsNameOrInode) {
  const FileHandle old = nfs.find("inside/file");
  ASSERT_FALSE(nfs.read(old));
  fs::remove(served.folder() / "inside/file");
  write_file(served.folder() / "inside/file", pattern(5));
  EXPECT_NE(nfs.find("inside/file"), old);
  EXPECT_EQ(nfs.read(old), Status::stale);
}

TEST_F(Containment, WhatIsMovedOutGoesStaleEvenIfItWasOpen) {
  const FileHandle folder = nfs.find("inside");
  const FileHandle file = nfs.find("inside/file");
  for (int count = 0; count < 3; ++count) ASSERT_FALSE(nfs.read(file));
  fs::rename(served.folder() / "inside", served.outside() / "moved");
  fs::create_symlink(served.outside() / "moved", served.folder() / "inside");
  EXPECT_EQ(nfs.error<Lookup>({folder, "file"}), Status::stale);
  EXPECT_EQ(nfs.error<Lookup>({folder, ".."}), Status::stale);
  std::this_thread::sleep_for(20ms);  // an open file's place is checked every 10 ms
  EXPECT_EQ(nfs.read(file), Status::stale);
}

TEST_F(Containment, AFolderSwappedForALinkUnderLoadLeadsNowhere) {
  const FileHandle folder = nfs.find("inside");
  const std::string inside = served.folder() / "inside";
  const std::string link = served.outside() / "to-folder";
  fs::create_symlink(secrets, link);
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      ::renameat2(AT_FDCWD, inside.c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE);
  });
  int reached = 0;
  int stale = 0;
  for (int round = 0; round < 100'000 && (reached < 20 || stale < 20); ++round) {
    [[maybe_unused]] const std::error_code any = nfs.error<Create>({{folder, "new"}});
    const std::error_code error = error_of([&] {
      EXPECT_EQ(nfs.call<Lookup>({folder, "file"}).attributes.value_or(Attributes{}).size, 20);
    });
    ++(error ? stale : reached);
  }
  EXPECT_GE(reached, 20);
  EXPECT_GE(stale, 20);
}

}  // namespace
}  // namespace keyhole::test
