// Who may do what, and the procedures' own rules.

#include <sys/stat.h>

#include <climits>

#include "server/raw_nfs.hpp"

namespace keyhole::test {
namespace {

namespace fs = std::filesystem;
using namespace nfs3;
using Mode = Create::How::Mode;

void make_file(const fs::path& path, unsigned mode) {
  write_file(path, pattern(10));
  fs::permissions(path, fs::perms{mode});
}

TEST(Network, HoldsTheAddressesOfItsPrefix) {
  const auto holds = [](const char* network, const char* address) {
    return Network::parse(network).contains(io::Address::parse(address).value_or(io::Address()));
  };
  EXPECT_TRUE(holds("192.0.2.64/26", "192.0.2.127"));
  EXPECT_FALSE(holds("192.0.2.64/26", "192.0.2.128"));
  EXPECT_TRUE(holds("192.0.2.1", "::ffff:192.0.2.1"));
  EXPECT_TRUE(holds("2001:db8::/33", "2001:db8:7fff::1"));
  EXPECT_FALSE(holds("2001:db8::/33", "2001:db8:8000::1"));
  EXPECT_FALSE(holds("::/0", "192.0.2.1"));
  for (const char* wrong :
       {"192.0.2/24", "192.0.2.0/33", "192.0.2.0/", "host", "::/129", "::/8x"}) {
    EXPECT_EQ(error_of([&] { Network::parse(wrong); }), Errc::invalid_option) << wrong;
  }
}

TEST(Access, AReadOnlyExportRefusesEveryChange) {
  Served served(loop_fabric(), {.squash_root = false});
  make_file(served.folder() / "file", 0666);
  RawNfs nfs(served);
  const FileHandle file = nfs.find("file");
  const DirectoryAndName fresh{nfs.root, "new"};
  const DirectoryAndName old{nfs.root, "file"};
  EXPECT_FALSE(nfs.read(file));
  for (const std::error_code error :
       {nfs.write(file), nfs.error<SetAttr>({file, {.size = 0}}), nfs.error<Create>({fresh}),
        nfs.error<MakeDirectory>({fresh}), nfs.error<MakeSymlink>({fresh, {}, "x"}),
        nfs.error<Remove>(old), nfs.error<RemoveDirectory>(old), nfs.error<Rename>({old, fresh})}) {
    EXPECT_EQ(error, Status::read_only);
  }
  EXPECT_EQ(nfs.call<CheckAccess>({file, 0x3f}).rights, CheckAccess::read);
  EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), pattern(10)));
}

class Stranger : public testing::TestWithParam<std::uint32_t> {};

TEST_P(Stranger, HasOnlyTheRightsOfOthers) {
  Served served(loop_fabric(), {.writable = true});
  make_file(served.folder() / "private", 0660);
  make_file(served.folder() / "public", 0644);
  fs::create_directory(served.folder() / "closed");
  fs::permissions(served.folder() / "closed", fs::perms{0700});
  fs::create_directory(served.folder() / "sticky");
  fs::permissions(served.folder() / "sticky", fs::perms{01777});
  make_file(served.folder() / "sticky/file", 0666);

  RawNfs nfs(served, {GetParam(), GetParam(), 1, {GetParam()}});
  EXPECT_FALSE(nfs.read(nfs.find("public")));
  EXPECT_EQ(nfs.write(nfs.find("public")), Status::access_denied);
  EXPECT_EQ(nfs.read(nfs.find("private")), Status::access_denied);
  EXPECT_EQ(nfs.call<CheckAccess>({nfs.find("private"), 0x3f}).rights, 0);
  EXPECT_EQ(nfs.error<SetAttr>({nfs.find("public"), {.mode = 0666}}), Status::not_owner);
  EXPECT_EQ(nfs.error<SetAttr>({nfs.find("public"), {.size = 0}}), Status::access_denied);
  EXPECT_EQ(nfs.error<Lookup>({nfs.find("closed"), "x"}), Status::access_denied);
  EXPECT_EQ(nfs.error<ReadDirectory>({.directory = nfs.find("closed"), .max_size = 200}),
            Status::access_denied);
  EXPECT_EQ(nfs.error<Create>({{nfs.root, "new"}}), Status::access_denied);
  EXPECT_EQ(nfs.error<Remove>({nfs.root, "public"}), Status::access_denied);
  const FileHandle sticky = nfs.find("sticky");
  EXPECT_EQ(nfs.error<Remove>({sticky, "file"}), Status::not_owner);
  EXPECT_EQ(nfs.error<Rename>({{sticky, "file"}, {sticky, "mine"}}), Status::not_owner);

  // What it makes must never run as the server.
  const Attributes made = nfs.call<Create>({{sticky, "new"}, {.attributes = {.mode = 04755}}})
                              .attributes.value_or(Attributes{.mode = S_ISUID, .uid = ::geteuid()});
  EXPECT_TRUE(made.uid != ::geteuid() || (made.mode & S_ISUID) == 0);
}

// Root, which is squashed; an ordinary user; and the ID that the kernel reads as "no change".
INSTANTIATE_TEST_SUITE_P(Users, Stranger, testing::Values(0, 54321, UINT32_MAX));

TEST(Access, AnOpenFileIsCheckedAgainWhenItsModeChanges) {
  Served served(loop_fabric(), {.writable = true});
  make_file(served.folder() / "file", 0666);
  RawNfs nfs(served, {54321, 54321});
  const FileHandle file = nfs.find("file");
  for (int count = 0; count < 3; ++count) ASSERT_FALSE(nfs.read(file) || nfs.write(file));
  fs::permissions(served.folder() / "file", fs::perms{0600});
  EXPECT_EQ(nfs.read(file), Status::access_denied);
  EXPECT_EQ(nfs.write(file), Status::access_denied);
}

TEST(Access, AStrangersWriteClearsTheSetIdBit) {
  Served served(loop_fabric(), {.writable = true});
  RawNfs nfs(served, {54321, 54321});
  for (int count = 0; count < 3; ++count) {
    make_file(served.folder() / "file", 04777);
    ASSERT_FALSE(nfs.write(nfs.find("file")));
    EXPECT_EQ(fs::status(served.folder() / "file").permissions(), fs::perms{0777});
  }
}

class Procedures : public testing::Test {
 protected:
  Served served{loop_fabric()};
  RawNfs nfs{served};
};

TEST_F(Procedures, CreateKeepsToItsThreeModes) {
  const DirectoryAndName where{nfs.root, "file"};
  const Verifier verifier{std::byte{0xF1}, std::byte{2}};
  const auto first = nfs.call<Create>({where, {Mode::exclusive, {}, verifier}}).file;
  EXPECT_EQ(nfs.call<Create>({where, {Mode::exclusive, {}, verifier}}).file, first);
  EXPECT_EQ(nfs.error<Create>({where, {Mode::exclusive}}), Status::exists);
  EXPECT_EQ(nfs.error<Create>({where, {Mode::guarded}}), Status::exists);

  write_file(served.folder() / "file", pattern(10));
  nfs.call<Create>({where, {Mode::unchecked}});
  EXPECT_EQ(fs::file_size(served.folder() / "file"), 10);
  nfs.call<Create>({where, {Mode::unchecked, {.size = 0}}});
  EXPECT_EQ(fs::file_size(served.folder() / "file"), 0);
}

TEST_F(Procedures, RefuseValuesOutOfRange) {
  make_file(served.folder() / "file", 0644);
  const FileHandle file = nfs.find("file");
  EXPECT_EQ(nfs.write(file, 5), rpc::Rejection::garbage_arguments);
  EXPECT_EQ(nfs.write(file, 4, UINT64_MAX - 1), Status::file_too_large);
  const Read::Success beyond = nfs.call<Read>({file, UINT64_MAX, UINT32_MAX});
  EXPECT_EQ(beyond.count, 0);
  EXPECT_TRUE(beyond.end_of_file);
  EXPECT_EQ(nfs.read(nfs.root), Status::is_a_directory);
  EXPECT_EQ(nfs.error<Lookup>({nfs.root, std::string(NAME_MAX + 1, 'x')}), Status::name_too_long);
  EXPECT_EQ(nfs.error<ReadDirectory>({.directory = nfs.root, .max_size = 110}), Status::too_small);
  EXPECT_EQ(nfs.error<SetAttr>({file, {.size = 0}, Time{1, 1}}), Status::not_in_sync);
  EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), pattern(10)));
}

TEST_F(Procedures, ReachFilesDeeperThanAPathCanBeLong) {
  const std::string name(200, 'd');
  std::vector<FileHandle> trail{nfs.root};
  while (trail.size() * name.size() < std::size_t{3} * PATH_MAX) {
    trail.push_back(nfs.call<MakeDirectory>({{trail.back(), name}}).file.value_or(FileHandle()));
  }
  for (trail.pop_back(); !trail.empty(); trail.pop_back())
    nfs.call<RemoveDirectory>({trail.back(), name});
  EXPECT_TRUE(fs::is_empty(served.folder()));
}

}  // namespace
}  // namespace keyhole::test
