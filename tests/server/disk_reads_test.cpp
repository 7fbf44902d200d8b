// Reads that miss the page cache.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <thread>

#include "keyhole/client/session.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/vfs/read_pattern.hpp"
#include "server/fixture.hpp"

namespace keyhole::test {
namespace {

using Setting = std::tuple<bool, const char*>;  // direct I/O, and the client's options

class DiskReads : public testing::TestWithParam<Setting> {
 protected:
  DiskReads() {
    write_file(path, data);
    drop_cache();
    served.run(session.mount());
    file = served.run(session.open("file", FollowLink::yes));
  }

  void drop_cache() const {
    const io::FileDescriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    ASSERT_EQ(::fsync(opened.get()), 0);
    ASSERT_EQ(::posix_fadvise(opened.get(), 0, 0, POSIX_FADV_DONTNEED), 0);
  }

  std::ptrdiff_t cached_pages() const {
    const io::FileDescriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    void* const mapping = ::mmap(nullptr, data.size(), PROT_READ, MAP_SHARED, opened.get(), 0);
    std::vector<unsigned char> pages((data.size() / page_size()) + 1);
    EXPECT_EQ(::mincore(mapping, data.size(), pages.data()), 0);
    ::munmap(mapping, data.size());
    return std::ranges::count(pages, 1);
  }

  void expect_read(std::size_t offset, std::size_t size) {
    Bytes got(size);
    got.resize(served.run(session.read(file, offset, Extent(got))));
    const auto rest = std::span(data).subspan(std::min(offset, data.size()));
    EXPECT_TRUE(same_bytes(got, rest.first(std::min(size, rest.size())))) << offset << '+' << size;
  }

  const bool direct = std::get<0>(GetParam());
  Served served{iwarp_fabric(), {.writable = true, .squash = Squash::none, .direct_io = direct}};
  const fs::path path = served.folder() / "file";
  const Bytes data = pattern((16 * MiB) + 777);
  client::Session session{served.loop.loop(), served.url(std::get<1>(GetParam()))};
  File file;
};

TEST_P(DiskReads, GiveTheRightBytesAtAnyOffsetAndSize) {
  for (const std::size_t size : {1UL, 4 * KiB, 5000UL, 64 * KiB, 300'001UL, MiB}) {
    for (const std::size_t offset : {0UL, 511UL, 8 * MiB, (16 * MiB) - 1, data.size(), 17 * MiB}) {
      drop_cache();
      expect_read(offset, size);
    }
  }
}

// The start of such a READ is sent ahead, and the rest comes from the disk.
TEST_P(DiskReads, CompleteAReadThatIsPartlyCached) {
  expect_read(0, 1);
  for (const std::size_t cached : {100 * KiB, 300 * KiB, 900 * KiB}) {
    for (int round = 0; round < 40; ++round) expect_read(0, 1);  // so that the cache is tried again
    const io::FileDescriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    drop_cache();
    Bytes start(cached);
    ASSERT_EQ(::posix_fadvise(opened.get(), 0, 0, POSIX_FADV_RANDOM), 0);
    ASSERT_EQ(::pread(opened.get(), start.data(), cached, 4 * MiB), cached);
    expect_read(4 * MiB, MiB);
  }
}

TEST_P(DiskReads, NeedNoWorkerAndLeaveLittleInTheCache) {
  if (cached_pages() != 0) GTEST_SKIP() << "the temporary folder is not on a disk";
  constexpr std::size_t reads = 200;
  for (std::size_t index = 0; index < reads; ++index)
    expect_read((index * 1237 % 4096) * 4 * KiB, 4 * KiB);
  EXPECT_GE(served.server->statistics().loops[0].calls_on_loop, reads - 10);
  EXPECT_LE(cached_pages(), direct ? 0 : 2 * reads);

  Bytes written = pattern(MiB);
  drop_cache();
  served.run(session.write(file, 0, Extent(written), Durability::unstable));
  served.run(session.sync(file));
  EXPECT_EQ(cached_pages() == 0, direct);
}

// As a container does. The filter holds for this thread alone, which runs the server's loop.
TEST_P(DiskReads, GoToWorkersWhereIoUringIsForbidden) {
  std::jthread([&] {
    std::array<sock_filter, 4> rules{
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog filter{rules.size(), rules.data()};
    ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    for (std::size_t index = 0; index < 16; ++index) expect_read((index * MiB) + 1, 4 * KiB);
  });
}

INSTANTIATE_TEST_SUITE_P(Software, DiskReads,
                         testing::Combine(testing::Bool(), testing::Values("", "proto=tcp")));

TEST(ReadPattern, IsRandomOnlyWhileNoStreamIsFollowed) {
  server::ReadPattern pattern;
  const auto read_streams = [&](std::uint64_t first) {
    for (std::uint64_t block = first; block < first + 50; ++block) {
      for (std::uint64_t stream = 0; stream < 4; ++stream)
        pattern.note_read(-1, (stream * 1024 * MiB) + ((block ^ 1U) * 4 * KiB), 4 * KiB);
    }
  };
  read_streams(0);
  EXPECT_FALSE(pattern.is_random());
  for (std::uint64_t index = 1; index <= 20; ++index)
    pattern.note_read(-1, index * 7 * MiB, 4 * KiB);
  EXPECT_TRUE(pattern.is_random());
  read_streams(5000);
  EXPECT_FALSE(pattern.is_random());
}

}  // namespace
}  // namespace keyhole::test
