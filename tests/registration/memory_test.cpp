#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include "keyhole/registration/buffer_pool.hpp"
#include "keyhole/registration/error.hpp"
#include "keyhole/registration/memory_registry.hpp"
#include "keyhole/registration/pin_budget.hpp"
#include "keyhole/registration/util/runs.hpp"
#include "support/data.hpp"

namespace keyhole::test {
namespace {

using testing::HasSubstr;

TEST(Extents, ARangeSkipsEmptyExtentsAndJoinsThoseThatTouch) {
  Bytes bytes = pattern(100);
  const Extent all(bytes);
  const std::vector extents{all.first(10), Extent(), all.subspan(10, 10), all.subspan(50, 30)};
  std::vector<Extent> runs;
  append_range(runs, extents, 5, 20);
  ASSERT_EQ(runs.size(), 2);
  EXPECT_TRUE(same_bytes(runs[0], all.subspan(5, 15)));
  EXPECT_TRUE(same_bytes(runs[1], all.subspan(50, 5)));
}

TEST(BufferPool, LendsAllOfItselfAndNoMore) {
  BufferPool pool(130 * page_size());
  Buffer all = pool.try_allocate(130 * page_size());
  ASSERT_TRUE(all);
  EXPECT_FALSE(pool.try_allocate(1));
  EXPECT_EQ(error_of([&] { pool.allocate(1); }), Errc::busy);
  all = {};
  EXPECT_TRUE(pool.unused());
  EXPECT_FALSE(pool.try_allocate(SIZE_MAX));
  EXPECT_TRUE(pool.try_allocate(0));
}

TEST(BufferPool, NeverLendsAByteTwice) {
  BufferPool pool(300 * page_size());
  std::mt19937 random(7);  // NOLINT(*-msc32-c, *-msc51-cpp)
  std::vector<Buffer> lent(40);
  int loans = 0;
  for (int step = 0; step < 5000; ++step) {
    Buffer& slot = lent[random() % lent.size()];
    slot = {};
    Buffer buffer = pool.try_allocate(1 + (random() % (70 * page_size())));
    if (!buffer) continue;
    ++loans;
    ASSERT_TRUE(contains(pool.memory(), buffer.bytes()));
    ASSERT_EQ(address_of(buffer.data()) % page_size(), 0);
    ASSERT_TRUE(std::ranges::none_of(lent, [&](const Buffer& other) {
      return other.data() < buffer.data() + buffer.size() &&
             buffer.data() < other.data() + other.size();
    }));
    slot = std::move(buffer);
  }
  EXPECT_GT(loans, 1000);
  lent.clear();
  EXPECT_TRUE(pool.try_allocate(pool.memory().size()));
}

TEST(BufferPool, AlignsItselfForHugePages) {
  const BufferPool pool(3 * MiB, HugePages::preferred);
  EXPECT_EQ(address_of(pool.memory().data()) % (2 * MiB), 0);
  EXPECT_EQ(pool.memory().size(), 4 * MiB);
  if (std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) {
    EXPECT_NE(pool.backing(), Pages::Backing::small);
  }
}

TEST(BufferPool, HasTheHugePagesThatItMustHaveOrSaysHowToGetThem) {
  try {
    EXPECT_EQ(BufferPool(4 * MiB, HugePages::required).backing(), Pages::Backing::reserved_huge);
  } catch (const std::system_error& failure) {
    EXPECT_THAT(failure.what(), HasSubstr("vm.nr_hugepages by 2"));
  }
}

TEST(MemoryRegistry, KnowsMemoryOnlyWhileItsHandleLives) {
  Bytes bytes(100);
  const Extent range = Extent(bytes).subspan(10, 50);
  MemoryRegistry registry;
  std::size_t forgotten = 0;
  const MemoryRegistry::Subscription subscription(registry,
                                                  [&](Extent gone) { forgotten = gone.size(); });
  {
    const RegisteredMemory handle(registry, range);
    EXPECT_TRUE(registry.find(range.last(1)));
    EXPECT_FALSE(registry.find(Extent(bytes).subspan(9, 2)));
    EXPECT_FALSE(registry.find(Extent(bytes).subspan(59, 2)));
    EXPECT_EQ(error_of([&] { const RegisteredMemory overlap(registry, Extent(bytes).first(11)); }),
              std::errc::file_exists);
    EXPECT_EQ(forgotten, 0);
  }
  EXPECT_EQ(forgotten, 50);
  EXPECT_FALSE(registry.find(range));
}

TEST(PinBudget, HoldsChargesUpToItsLimit) {
  const PinLimit limit(10 * KiB);
  PinCharge first = PinCharge::take(8 * KiB);
  EXPECT_TRUE(first);
  EXPECT_EQ(pin_budget::available(), 2 * KiB);
  EXPECT_FALSE(PinCharge::take(4 * KiB));
  first = {};
  EXPECT_TRUE(PinCharge::take(10 * KiB));
  EXPECT_THAT(pin_budget::exhausted_error().message(), HasSubstr("RLIMIT_MEMLOCK (10 KiB)"));
}

TEST(Error, AnExplainedCodeMatchesWhatItsCauseMatches) {
  const std::error_code error = in_context("outer", explain(errno_error(ENOENT), "inner"));
  EXPECT_EQ(error.message(), "outer: inner");
  EXPECT_EQ(error, std::errc::no_such_file_or_directory);
  EXPECT_NE(error, Errc::busy);
  EXPECT_EQ(make_error(Errc::busy, "text"), Errc::busy);
}

}  // namespace
}  // namespace keyhole::test
