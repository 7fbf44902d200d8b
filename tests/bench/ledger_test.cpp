#include "keyhole/bench/modes/ledger.hpp"

#include <gtest/gtest.h>

namespace keyhole::test {
namespace {

using namespace std::chrono_literals;
using bench::Ledger;

class LedgerTest : public testing::Test {
 protected:
  void open(unsigned key, std::size_t start, std::size_t size) {
    ledger.opened(RemoteKey{key}, std::array{Extent(memory).subspan(start, size)});
  }
  static std::array<RemoteSlice, 1> io(unsigned key, std::uint32_t size) {
    return {{{RemoteKey{key}, size}}};
  }

  std::array<std::byte, 1000> memory{};
  Ledger ledger;
  TimePoint zero;
};

TEST_F(LedgerTest, AKeyThatDiesBeforeCompletionExposesNothing) {
  open(1, 0, 100);
  ledger.io_started(io(1, 100));
  ledger.closed(RemoteKey{1}, zero + 5ms);
  ledger.io_completed(io(1, 100), zero + 6ms);
  EXPECT_EQ(ledger.peaks().excess_bytes, 0);
  EXPECT_EQ(ledger.peaks().linger, 0ms);
}

TEST_F(LedgerTest, BytesThatTwoKeysReachCountOnceAndLingerRunsFromCompletion) {
  open(1, 0, 600);
  ledger.io_started(io(1, 100));
  open(2, 400, 400);
  ledger.io_started(io(2, 50));
  EXPECT_EQ(ledger.peaks().excess_bytes, 650);
  ledger.io_completed(io(1, 100), zero + 1ms);
  ledger.closed(RemoteKey{1}, zero + 8ms);
  ledger.io_completed(io(2, 50), zero + 9ms);
  EXPECT_EQ(ledger.peaks().excess_bytes, 750);
  EXPECT_EQ(ledger.peaks().linger, std::nullopt);
  ledger.closed(RemoteKey{2}, zero + 10ms);
  EXPECT_EQ(ledger.peaks().linger, 7ms);
}

}  // namespace
}  // namespace keyhole::test
