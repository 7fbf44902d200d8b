// Mixes, the histogram, and how measurements become evidence about a real client.

#include <gmock/gmock.h>

#include "keyhole/bench/modes/evidence.hpp"
#include "keyhole/bench/modes/latencies.hpp"

namespace keyhole::test {
namespace {

using bench::Mix;
using testing::ElementsAre;
using WorkloadRole = bench::Comparison::Role;

TEST(WorkloadMix, KeepsToItsWeightsEvenInAShortRun) {
  const Mix mix = Mix::parse("4k:READ:70, 64K:write:29,1MiB:read");
  EXPECT_EQ(to_string(mix), "4K:read:70,64K:write:29,1M:read:1");
  EXPECT_EQ(bench::describe(mix), "70% 4 KiB reads + 29% 64 KiB writes + 1% 1 MiB reads");
  for (const std::uint32_t first : {0U, 12345U, UINT32_MAX - 100}) {
    std::map<std::size_t, int> counts;
    for (std::uint32_t number = 0; number < 500; ++number)
      ++counts[mix.part_for(first + number).size];
    EXPECT_NEAR(counts[4 * KiB], 350, 3);
    EXPECT_NEAR(counts[64 * KiB], 145, 3);
    EXPECT_NEAR(counts[MiB], 5, 2);
  }
}

TEST(WorkloadMix, NamesWhatIsWrong) {
  std::string too_many = "1M:read";
  for (int size = 1; size <= 16; ++size) too_many += "," + std::to_string(size) + "K:read";
  for (const auto& [text, complaint] : std::map<std::string, std::string>{
           {"", "from 1 to 16 parts"},
           {"4K", "'4K' is not SIZE:DIRECTION:WEIGHT"},
           {"4K:read:1:2", "'4K:read:1:2' is not SIZE"},
           {"2M:read", "'2M' is not a size from 512 to 1M"},
           {"511:read", "'511' is not a size"},
           {"4K:trim", "direction=trim is not valid; use one of: read, write"},
           {"4K:read:0", "weight=0 is not valid"},
           {"4K:read:70%", "weight=70% is not valid"},
           {"4K:read:4294967297", "from 1 to 1000000"},
           {too_many, "from 1 to 16 parts"}}) {
    const auto parse = [given = text] { Mix::parse(given); };
    EXPECT_THAT(parse, testing::ThrowsMessage<std::system_error>(testing::HasSubstr(complaint)))
        << text;
  }
}

TEST(LatencyHistogram, IsExactToHalfAPercent) {
  bench::Latencies latencies;
  for (int value = 1; value <= 10'000; ++value) latencies.add(value);
  for (const double fraction : {0.5, 0.99, 0.999})
    EXPECT_NEAR(latencies.quantile(fraction) / (10'000 * fraction), 1, 0.0052);
}

class ModesEvidence : public testing::Test {
 protected:
  static bench::Result result_of(const std::string& name,
                                 Exposure::Reach reach = Exposure::Reach::exact_bytes) {
    bench::Result result{.contender = name};
    result.connection.rdma = rpc::ConnectionInfo::Rdma{};
    result.connection.rdma->profile.exposure.reach = reach;
    return result;
  }

  std::vector<WorkloadRole> roles(const std::vector<bench::Workload>& workloads,
                                  bool any_strategy = true) const {
    std::vector<WorkloadRole> all;
    for (const auto& comparison : plan_comparisons(workloads, client, any_strategy))
      all.push_back(comparison.role);
    return all;
  }

  std::vector<std::string> options(const bench::Workload& workload,
                                   const std::vector<bench::Result>& results) const {
    std::vector<std::string> all;
    for (const auto& one : candidates_of({{workload, WorkloadRole::decides, results}}, client))
      all.push_back(one.options);
    return all;
  }

  bench::RealClient client{.largest_inline = 7 * KiB};
  bench::Workload tiny;
  bench::Workload large{.mix = {MiB, false}};
  bench::Workload unpinned{
      .mix = {MiB, false}, .pinning = Pinning::on_demand, .remote_invalidation = false};
};

TEST_F(ModesEvidence, RestsOnWhatTheClientWouldReallyDo) {
  using enum WorkloadRole;
  EXPECT_THAT(roles({unpinned, tiny, large}), ElementsAre(other, small, decides));
  EXPECT_THAT(roles({tiny, unpinned}), ElementsAre(decides, other));
  EXPECT_THAT(roles({unpinned}), ElementsAre(decides));
  EXPECT_THAT(roles({large, tiny}, false), ElementsAre(other, decides));
  client.always_chunk = true;
  EXPECT_THAT(roles({tiny, large}), ElementsAre(decides, decides));
}

TEST_F(ModesEvidence, GivesTheOptionsThatRepeatTheMeasurement) {
  EXPECT_THAT(options(tiny, {result_of("frwr"), result_of("inline"), result_of("tcp")}),
              ElementsAre("registration=frwr,safety=strict,chunks=always",
                          "registration=auto,safety=strict", "proto=tcp"));
  EXPECT_THAT(
      options(unpinned, {result_of("frwr")}),
      ElementsAre("registration=frwr,safety=strict,pinning=on-demand,remote-invalidate=off"));
}

TEST_F(ModesEvidence, TakesALevelFromWhatWasMeasuredNotFromAName) {
  bench::Result leaky = result_of("mw");
  leaky.exposure.excess_bytes = 1;
  bench::Result allowed_more = result_of("auto-lazy");
  allowed_more.auto_safety = Safety::lazy;
  const auto candidates = candidates_of({{large,
                                          WorkloadRole::decides,
                                          {result_of("frwr", Exposure::Reach::parent_region), leaky,
                                           allowed_more, result_of("physical")}}},
                                        client);
  std::vector<std::optional<Safety>> levels;
  levels.reserve(candidates.size());
  for (const bench::Candidate& candidate : candidates) levels.push_back(candidate.level);
  EXPECT_THAT(levels, ElementsAre(Safety::none, Safety::none, Safety::lazy, Safety::strict));
  EXPECT_EQ(candidates[2].options, "registration=auto,safety=lazy");
}

TEST_F(ModesEvidence, WeighsFastAndSlowWorkloadsEqually) {
  bench::Result fast = result_of("frwr");
  bench::Result slow = fast;
  fast.rates = {8000, std::nullopt};
  slow.rates = {20, std::nullopt};
  const auto candidates = candidates_of({{large, WorkloadRole::decides, {fast}},
                                         {tiny, WorkloadRole::small, {fast}},
                                         {large, WorkloadRole::decides, {slow}}},
                                        client);
  EXPECT_THAT(candidates.at(0).speeds,
              ElementsAre(testing::Optional(testing::DoubleNear(400, 1e-6)), std::nullopt));
}

}  // namespace
}  // namespace keyhole::test
