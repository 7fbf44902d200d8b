#include "keyhole/server/vfs/shared_syncs.hpp"

#include <atomic>
#include <thread>

#include <gtest/gtest.h>

namespace keyhole::test {
namespace {

TEST(SharedSyncs, EachCallerIsCoveredByASyncThatBeganAfterItsChange) {
  server::SharedSyncs syncs;
  std::atomic<int> changes = 0;
  std::atomic<int> durable = 0;
  std::atomic<int> rounds = 0;
  const auto sync = [&] {
    const int seen = changes;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    durable = seen;
    ++rounds;
    return true;
  };
  {
    std::array<std::jthread, 16> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int count = 0; count < 100; ++count) {
          const int own = ++changes;
          EXPECT_TRUE(syncs.share({}, sync));
          EXPECT_GE(durable, own);
        }
      });
    }
  }
  EXPECT_LT(rounds, changes / 2);
}

}  // namespace
}  // namespace keyhole::test
