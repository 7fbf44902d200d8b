// The timers of an event loop.

#include "keyhole/rpcrdma/io/asio_loop.hpp"
#include "support/connected.hpp"

namespace keyhole::test {
namespace {

TEST(Timers, OneThatRestartsItselfAtOnceLetsOtherWorkRun) {
  io::OwnedLoop loop;
  bool other_ran = false;
  int rings = 0;
  Timer timer(loop.loop(), [&] {
    if (++rings == 1) loop.loop().post([&] { other_ran = true; });
    if (!other_ran && rings < 1000) timer.expire_after(Duration::zero());
  });
  timer.expire_after(Duration::zero());
  ASSERT_TRUE(loop.run_until([&] { return other_ran; }, patience));
  EXPECT_LT(rings, 1000);
}

TEST(Timers, TheLongestDelayNeverEnds) {
  io::OwnedLoop loop;
  bool never_rang = false;
  bool soon_rang = false;
  Timer never(loop.loop(), [&] { never_rang = true; });
  Timer soon(loop.loop(), [&] { soon_rang = true; });
  never.expire_after(Duration::max());
  soon.expire_after(std::chrono::milliseconds(1));
  ASSERT_TRUE(loop.run_until([&] { return soon_rang; }, patience));
  EXPECT_FALSE(never_rang);
}

}  // namespace
}  // namespace keyhole::test
