// Who may do what, and the procedures' own rules.

#include <sys/stat.h>

#include <climits>

#include "server/fixture.hpp"

namespace keyhole::test {
namespace {

using namespace nfs3;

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
  Served served(loop_fabric(), {.squash = Squash::none});
  make_file(served.folder() / "file", 0666);
  RawNfs nfs(served);
  const FileHandle file = nfs.find("file");
  const DirectoryAndName fresh{nfs.root, "new"};
  const DirectoryAndName old{nfs.root, "file"};
  EXPECT_FALSE(nfs.read(file));
  for (const std::error_code error :
       {nfs.write(file), nfs.error<SetAttr>({file, {.size = 0}}), nfs.error<Create>({fresh}),
        nfs.error<MakeDirectory>({fresh}), nfs.error<MakeSymlink>({fresh, {}, "x"}),
        nfs.error<Remove>(old), nfs.error<RemoveDirectory>(old), nfs.error<Rename>({old, fresh}),
        nfs.error<Link>({file, fresh}), nfs.error<MakeNode>({fresh})}) {
    EXPECT_EQ(error, Status::read_only);
  }
  EXPECT_EQ(nfs.call<CheckAccess>({file, 0x3f}).rights, right::read);
  EXPECT_TRUE(same_bytes(read_file(served.folder() / "file"), pattern(10)));
}

class Stranger : public testing::TestWithParam<std::uint32_t> {};

TEST_P(Stranger, HasOnlyTheRightsOfOthers) {
  Served served(loop_fabric(), {.writable = true, .anonymous_uid = 54320, .anonymous_gid = 54320});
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

TEST(Access, GroupsCountAndSoDoesSquashing) {
  Served served(loop_fabric(), {.writable = true});
  make_file(served.folder() / "file", 0640);
  if (::geteuid() == 0) {
    ASSERT_EQ(::chown((served.folder() / "file").c_str(), 0, 4242), 0);
  }
  const std::uint32_t group = ::geteuid() == 0 ? 4242 : ::getegid();
  const auto reads = [&](const rpc::Identity& identity) {
    RawNfs nfs(served, identity);
    return !nfs.read(nfs.find("file"));
  };
  EXPECT_FALSE(reads({54321, 54321}));
  EXPECT_TRUE(reads({54321, 54321, 2, {7, group}}));

  ExportOptions& options = served.config.exports[0].rules[0].options;
  options = {.squash = Squash::all, .anonymous_uid = 54321, .anonymous_gid = 54321};
  served.restart();
  EXPECT_FALSE(reads({::geteuid(), group, 1, {group}}));
  options.anonymous_gid = group;
  served.restart();
  EXPECT_TRUE(reads({54321, 54321}));
}

TEST(Access, ItsMakerMayWriteAReadOnlyFileAndAnyoneMayReadWhatTheyMayRun) {
  Served served(loop_fabric());
  fs::permissions(served.folder(), fs::perms::all);
  RawNfs maker(served, {54321, 54321});
  RawNfs other(served, {54322, 54322});
  const FileHandle folder =
      maker.call<MakeDirectory>({{maker.root, "own"}, {.mode = 0755}}).file.value();
  const FileHandle file = maker.create(folder, "file", 0111);
  EXPECT_FALSE(maker.write(file) || maker.error<Commit>({file}) || other.read(file));
  EXPECT_EQ(other.write(file), Status::access_denied);
  EXPECT_EQ(other.error<Create>({{folder, "new"}}), Status::access_denied);
  EXPECT_EQ(fs::status(served.folder() / "own/file").permissions(), fs::perms{0111});

  served.restart();
  RawNfs again(served, {54321, 54321});
  EXPECT_FALSE(again.write(file));
  EXPECT_FALSE(again.error<SetAttr>({file, {.size = 1}, again.call<GetAttr>({file}).changed}));
}

TEST(Access, EachRequestIsCheckedAgainstTheRulesOfItsExport) {
  Served served(loop_fabric());
  const fs::path second = served.outside() / "second";
  fs::create_directory(second);
  served.config.exports = {{served.folder(),
                            {{Network::parse("*"), {.squash = Squash::none, .secure = true}},
                             {Network::parse("127.0.0.0/30"), {.squash = Squash::none}},
                             {Network::parse("127.0.0.1"), trusting}}},
                           ExportConfig::of(second, trusting, {Network::parse("127.0.0.1")})};
  served.restart();
  const auto from = [&](const char* address) {
    return RawNfs(served.loop, served.server->tcp_address(),
                  {.address = io::Address::parse(address)});
  };
  RawNfs host(served);
  const FileHandle file = host.create(host.root, "file");
  const FileHandle elsewhere = host.mount(second);
  for (int count = 0; count < 3; ++count) ASSERT_FALSE(host.write(file));  // so that it is open

  RawNfs neighbour = from("127.0.0.2");
  EXPECT_EQ(neighbour.write(file), Status::read_only);
  EXPECT_FALSE(neighbour.read(file));
  EXPECT_EQ(neighbour.stat(elsewhere), Status::access_denied);
  EXPECT_EQ(error_of([&] { neighbour.mount(second); }), Status::access_denied);
  EXPECT_EQ(from("127.0.0.9").stat(file), Status::not_owner);
  EXPECT_EQ(host.error<Rename>({{host.root, "file"}, {elsewhere, "file"}}), Status::cross_device);
  EXPECT_EQ(host.error<Link>({file, {elsewhere, "file"}}), Status::cross_device);
}

}  // namespace
}  // namespace keyhole::test
