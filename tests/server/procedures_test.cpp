// The procedures' own rules. interop/differential_test.cpp compares many more with Linux's server.

#include <sys/stat.h>

#include <climits>
#include <set>

#include "server/fixture.hpp"
#include "server/tap.hpp"

namespace keyhole::test {
namespace {

using namespace nfs3;
using Mode = Create::How::Mode;
using Procedures = ServerTest;

TEST_F(Procedures, CreateKeepsToItsThreeModes) {
  const DirectoryAndName where{root, "file"};
  const Verifier verifier{std::byte{0xF1}, std::byte{2}};
  const auto first = nfs->call<Create>({where, {Mode::exclusive, {}, verifier}}).file;
  restart();
  EXPECT_EQ(nfs->call<Create>({where, {Mode::exclusive, {}, verifier}}).file, first);
  EXPECT_EQ(nfs->error<Create>({where, {Mode::exclusive}}), Status::exists);
  EXPECT_EQ(nfs->error<Create>({where, {Mode::guarded}}), Status::exists);

  write_file(at("file"), pattern(10));
  nfs->call<Create>({where, {Mode::unchecked}});
  EXPECT_EQ(fs::file_size(at("file")), 10);
  nfs->call<Create>({where, {Mode::unchecked, {.size = 0}}});
  EXPECT_EQ(fs::file_size(at("file")), 0);
}

TEST_F(Procedures, RefuseValuesOutOfRange) {
  make_file(at("file"));
  const FileHandle file = nfs->find("file");
  EXPECT_EQ(nfs->write(file, 5), rpc::Rejection::garbage_arguments);
  EXPECT_EQ(nfs->write(file, 4, UINT64_MAX - 1), Status::file_too_large);
  const Read::Success beyond = nfs->call<Read>({file, UINT64_MAX, UINT32_MAX});
  EXPECT_EQ(beyond.count, 0);
  EXPECT_TRUE(beyond.end_of_file);
  EXPECT_EQ(nfs->read(root), Status::is_a_directory);
  EXPECT_EQ(nfs->error<Lookup>({root, std::string(NAME_MAX + 1, 'x')}), Status::name_too_long);
  EXPECT_EQ(nfs->error<ReadDirectory>({.directory = root, .max_size = 110}), Status::too_small);
  EXPECT_EQ(nfs->error<SetAttr>(
                {file, {.size = 0, .modified = {NewTime::How::client_time, {0, 1'000'000'000}}}}),
            Status::invalid);
  EXPECT_EQ(nfs->error<MakeNode>({{root, "node"}, {FileType::regular}}), Status::bad_type);
  EXPECT_TRUE(same_bytes(read_file(at("file")), pattern(10)));
}

TEST_F(Procedures, AGuardedSetattrNeedsTheCurrentChangeTime) {
  const FileHandle file = nfs->create(root, "file");
  Time changed = nfs->call<GetAttr>({file}).changed;
  changed.nanoseconds ^= 1U;
  EXPECT_EQ(nfs->error<SetAttr>({file, {.size = 9}, changed}), Status::not_in_sync);
  EXPECT_EQ(fs::file_size(at("file")), 0);
  changed.nanoseconds ^= 1U;
  EXPECT_EQ(nfs->call<SetAttr>({file, {.size = 9}, changed}).after.value().size, 9);
}

TEST_F(Procedures, ReachOffsetsBeyond32Bits) {
  const FileHandle file = nfs->create(root, "file");
  constexpr std::uint64_t offset = (std::uint64_t{5} << 32U) + 1;
  ASSERT_FALSE(nfs->write(file, 4, offset));
  EXPECT_EQ(fs::file_size(at("file")), offset + 4);
  const Bytes results = nfs->exchange(Read::procedure, Read::Arguments{file, offset, 100});
  EXPECT_TRUE(success_in<Read>(results).end_of_file);
  EXPECT_TRUE(same_bytes(std::span(results).last(4), std::as_bytes(std::span("data", 4))));
}

TEST_F(Procedures, TreatNamesAsBytes) {
  const std::vector<std::string> names{
      "\xFF\xFE", "e\xCC\x81", "\xC3\xA9", "A", "a", " \n\\", std::string(NAME_MAX, 'x')};
  for (const std::string& name : names) {
    nfs->call<Create>({{root, name}, {Mode::guarded}});
    EXPECT_TRUE(fs::exists(at(name)));
  }
  EXPECT_THAT(nfs->list(root, 0, 4096).names, testing::IsSupersetOf(names));
}

TEST_F(Procedures, MakeSpecialFilesAndLinksWithExactlyTheirModes) {
  for (const auto& [type, name] :
       {std::pair(FileType::fifo, "fifo"), {FileType::socket, "socket"}}) {
    const Attributes made =
        nfs->call<MakeNode>({{root, name}, {type, {.mode = 0666}}}).attributes.value();
    EXPECT_EQ(made.type, type);
    EXPECT_EQ(made.mode, 0666);
  }
  EXPECT_TRUE(fs::is_fifo(at("fifo")) && fs::is_socket(at("socket")));
  const FileHandle link = nfs->call<MakeSymlink>({{root, "link"}, {}, "fifo"}).file.value();
  EXPECT_EQ(nfs->call<Link>({link, {root, "again"}}).file.value().links, 2);
  EXPECT_EQ(fs::read_symlink(at("again")), "fifo");
  EXPECT_EQ(nfs->error<Link>({root, {root, "loop"}}), Status::is_a_directory);
}

TEST_F(Procedures, GiveTheStateBeforeAndAfterEachChange) {
  const auto brackets = [&](const FileHandle& file, const std::function<WccData()>& change) {
    const Attributes before = nfs->call<GetAttr>({file});
    const WccData record = change();
    const Attributes after = nfs->call<GetAttr>({file});
    const WccData::Before seen = record.before.value();
    EXPECT_EQ(std::tie(seen.size, seen.modified, seen.changed),
              std::tie(before.size, before.modified, before.changed));
    EXPECT_EQ(std::tie(record.after.value().size, record.after->changed),
              std::tie(after.size, after.changed));
  };
  brackets(root, [&] { return nfs->call<Create>({{root, "file"}}).directory; });
  const FileHandle file = nfs->find("file");
  for (std::uint64_t offset = 0; offset < 12; offset += 4) {  // by a worker, and then on the loop
    brackets(file,
             [&] { return nfs->call<Write>({file, offset, 4}, std::string_view("data")).file; });
  }
  brackets(file, [&] { return nfs->call<SetAttr>({file, {.size = 1}}); });
  brackets(root, [&] { return nfs->call<Link>({file, {root, "link"}}).directory; });
  brackets(root, [&] { return nfs->call<Rename>({{root, "link"}, {root, "moved"}}).to; });
  brackets(root, [&] { return nfs->call<Remove>({root, "moved"}); });
}

TEST_F(Procedures, WithholdTheStateBeforeAChangeThatAnotherOverlapped) {
  const FileHandle file = nfs->create(root, "file");
  RawNfs other(served);
  Tap writes(Tap::Function::pwrite);
  writes.hold();
  const rpc::Xid xid = RawNfs::new_xid();
  nfs->send(xid, Write::procedure, Write::Arguments{file, 0, 4}, std::string_view("slow"));
  ASSERT_TRUE(writes.await(served.loop, 1));
  EXPECT_FALSE(other.call<Write>({file, 4, 4}, std::string_view("fast")).file.before);
  writes.release();
  const WccData change = success_in<Write>(nfs->receive(xid)).file;
  EXPECT_FALSE(change.before);
  EXPECT_EQ(change.after.value().size, 8);
}

TEST_F(Procedures, ReachFilesDeeperThanAPathCanBeLong) {
  const std::string name(200, 'd');
  std::vector<FileHandle> trail{root};
  while (trail.size() * name.size() < std::size_t{3} * PATH_MAX) {
    trail.push_back(nfs->call<MakeDirectory>({{trail.back(), name}}).file.value());
  }
  restart();
  for (trail.pop_back(); !trail.empty(); trail.pop_back())
    nfs->call<RemoveDirectory>({trail.back(), name});
  EXPECT_TRUE(fs::is_empty(served.folder()));
}

TEST_F(Procedures, OtherProgramsAndVersionsAreUnavailable) {
  constexpr std::uint32_t nfs_acl = 100227;
  const auto rejection = [&](rpc::Procedure procedure) {
    return error_of([&] { nfs->exchange(procedure); });
  };
  EXPECT_EQ(rejection({nfs_acl, 3, 0}), rpc::Rejection::program_unavailable);
  EXPECT_EQ(rejection({program, 4, 0}), rpc::Rejection::program_mismatch);
  EXPECT_EQ(rejection({program, 3, 22}), rpc::Rejection::procedure_unavailable);
  for (std::uint32_t number = 1; number < 22; ++number) {
    EXPECT_EQ(rejection({program, 3, number}), rpc::Rejection::garbage_arguments) << number;
  }
}

TEST_F(Procedures, CookiesStayValidWhileTheDirectoryChangesAndTheServerRestarts) {
  std::multiset<std::string> lasting{".", ".."};
  for (int count = 0; count < 300; ++count) {
    make_file(at(*lasting.insert("lasting" + std::to_string(count))));
    make_file(at("doomed" + std::to_string(count)));
  }
  std::multiset<std::string> seen;
  RawNfs::Page page;
  for (int pages = 0; !page.ended; ++pages) {
    ASSERT_LT(pages, 1000);
    page = nfs->list(root, page.cookie, 1024);
    for (const std::string& name : page.names) {
      if (lasting.contains(name)) seen.insert(name);
      if (name.starts_with("doomed")) fs::remove(at(name));
    }
    make_file(at("new" + std::to_string(pages)));
    if (pages == 5) restart();
  }
  EXPECT_EQ(seen, lasting);
}

TEST_F(Procedures, MountKeepsAListOfMounts) {
  const auto dump = [&] {
    const Bytes results = nfs->exchange(mount::ListMounts::procedure);
    std::vector<std::string> entries;
    for (xdr::Reader in(results); in.boolean();) {
      entries.emplace_back(xdr::decode<std::string_view>(in));
      entries.back().append(":").append(xdr::decode<std::string_view>(in));
    }
    return entries;
  };
  const std::string top = served.folder();
  fs::create_directory(at("below"));
  nfs->mount(top + "/below");
  EXPECT_THAT(dump(), testing::ElementsAre("127.0.0.1:" + top, "127.0.0.1:" + top + "/below"));
  nfs->exchange(mount::Unmount::procedure, std::string_view(top));
  EXPECT_THAT(dump(), testing::ElementsAre("127.0.0.1:" + top + "/below"));
  nfs->exchange(mount::UnmountAll::procedure);
  EXPECT_THAT(dump(), testing::IsEmpty());
}

}  // namespace
}  // namespace keyhole::test
