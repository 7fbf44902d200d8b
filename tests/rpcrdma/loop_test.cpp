// Loops that enter each other, and tasks that wait on one.

#include <barrier>
#include <deque>
#include <thread>

#include "keyhole/rpcrdma/io/coro/waiters.hpp"
#include "support/connected.hpp"
#include "support/started.hpp"

namespace keyhole::test {
namespace {

TEST(Loops, ThatEnterEachOtherInARingDoNotDeadlock) {
  constexpr int rounds = 200;
  for (const std::size_t count : {2U, 3U}) {
    std::deque<io::OwnedLoop> loops(count);
    std::vector<int> entries(count);  // each is guarded by its loop alone
    std::barrier all_inside(static_cast<std::ptrdiff_t>(count));
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::size_t own = 0; own < count; ++own) {
      threads.emplace_back([&, own, next = (own + 1) % count] {
        for (int round = 0; round < rounds; ++round) {
          all_inside.arrive_and_wait();
          loops[own].loop().exclusively([&] {
            ++entries[own];
            all_inside.arrive_and_wait();
            loops[next].loop().exclusively([&] {
              EXPECT_TRUE(loops[next].loop().running_in_this_thread());
              ++entries[next];
            });
          });
        }
      });
    }
    threads.clear();
    EXPECT_EQ(entries, std::vector(count, 2 * rounds));
  }
}

TEST(Loops, OneThreadMayComeBackToALoopThroughAnother) {
  io::OwnedLoop one;
  io::OwnedLoop other;
  bool came_back = false;
  one.loop().exclusively([&] {
    other.loop().exclusively(
        [&] { one.loop().exclusively([&] { came_back = one.loop().running_in_this_thread(); }); });
  });
  EXPECT_TRUE(came_back);
}

TEST(Waiters, AreWokenOnlyForTheirOwnResourceAndCanAllBeEnded) {
  io::OwnedLoop loop;
  io::Waiters waiters(loop.loop());
  std::array<io::WaitQueue, 2> queues;
  std::array<int, 2> looks{};
  Started first(loop, waiters.until(queues[0], [&] { return ++looks[0] == 2; }));
  Started second(loop, waiters.until(queues[1], [&] { return ++looks[1] == 2; }));
  loop.loop().exclusively([&] { queues[0].notify(); });
  EXPECT_FALSE(first.outcome());
  EXPECT_EQ(looks, (std::array{2, 1}));
  loop.loop().exclusively([&] { waiters.close(); });
  EXPECT_EQ(second.outcome(), std::errc::operation_canceled);
  EXPECT_EQ(looks[1], 1);
}

}  // namespace
}  // namespace keyhole::test
