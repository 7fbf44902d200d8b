#include "keyhole/bench/audit/conclusion.hpp"

#include <gmock/gmock.h>

namespace keyhole::test {
namespace {

TEST(AuditConclusion, NamesEachBreachAndWhatCouldNotBeTested) {
  using enum diagnostics::Attempt;
  using enum diagnostics::Verdict;
  EXPECT_THAT(
      bench::conclusion_of("dev0", {{"mw", in_bounds, open, open},
                                    {"mw", neighbour_bytes, closed, open},
                                    {"fmr", in_bounds, open, closed},
                                    {"frwr", in_bounds, open, open},
                                    {"frwr", after_timeout, closed, inconclusive}}),
      testing::ElementsAre(
          "The audit failed on dev0: the server reached more than is claimed under mw "
          "(neighbour-bytes), and it could not test fmr (in-bounds) and frwr (after-timeout).",
          "Under mw, the server reached more than a call needs, or for longer, but no "
          "unrelated memory."));
}

}  // namespace
}  // namespace keyhole::test
