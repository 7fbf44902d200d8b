// The verdict of `keyhole-bench modes`, from made-up speeds.

#include "keyhole/bench/modes/verdict.hpp"

#include <cmath>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "keyhole/bench/modes/reports.hpp"

namespace keyhole::test {
namespace {

using bench::Ratio;
using bench::Relation;
using testing::HasSubstr;
using testing::Not;

// A factor around 1, whose logarithm is normal.
class SpeedNoise {
 public:
  explicit SpeedNoise(unsigned seed) : random_(seed) {}
  double operator()(double deviation) { return std::exp(deviation * normal_(random_)); }

 private:
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
};

TEST(SpeedRatio, HoldsTheTruthAfterEveryRoundInNearlyEveryRun) {
  constexpr int runs = 1000;
  SpeedNoise noise(1);
  int misses = 0;
  for (int run = 0; run < runs; ++run) {
    bench::Series speeds;
    bench::Series base;
    bool missed = false;
    while (base.size() < 60 && !missed) {
      speeds.emplace_back(1.1 * noise(0.2));
      base.emplace_back(noise(0.2));
      const Ratio ratio = Ratio::of(speeds, base);
      missed = ratio.low > 1.1 || ratio.high < 1.1;
    }
    misses += missed ? 1 : 0;
  }
  EXPECT_LE(misses, runs * (1 - Ratio::confidence));
  EXPECT_GT(misses, 0) << "the interval is needlessly wide";
}

// Stalls make real noise far from normal, but they are as likely to hit either contender.
TEST(SpeedRatio, TakesStallsForNoise) {
  constexpr int runs = 1000;
  SpeedNoise noise(1);
  const auto speed = [&] { return noise(0.02) * (noise(1) > 3 ? 0.2 : 1); };
  int false_findings = 0;
  for (int run = 0; run < runs; ++run) {
    bench::Series speeds;
    bench::Series base;
    Relation relation = Relation::unclear;
    while (base.size() < 60 && relation == Relation::unclear) {
      speeds.emplace_back(speed());
      base.emplace_back(speed());
      relation = Ratio::of(speeds, base).relation(0.05);
    }
    false_findings += relation == Relation::faster || relation == Relation::slower ? 1 : 0;
  }
  EXPECT_LE(false_findings, runs * (1 - Ratio::confidence));
}

TEST(SpeedRatio, PairsOnlyTheRoundsThatBothRan) {
  const Ratio ratio = Ratio::of({2, std::nullopt, 80, 7, 9}, {1, 5, 10, std::nullopt});
  EXPECT_EQ(ratio.rounds, 2);
  EXPECT_DOUBLE_EQ(ratio.estimate, 4);
  EXPECT_FALSE(ratio.bounded());
  EXPECT_EQ(ratio.relation(0.05), Relation::unclear);
}

struct Entrant {
  std::string name;
  std::optional<Safety> level;
  double speed;  ///< the true one
};

// Plays rounds as the benchmark does, on a machine whose own speed swings widely between rounds.
bench::Report play(const std::vector<Entrant>& entrants, double deviation,
                   unsigned most_rounds = 2000, unsigned seed = 1) {
  SpeedNoise noise(seed);
  std::vector<bench::Candidate> candidates;
  candidates.reserve(entrants.size());
  for (const Entrant& one : entrants)
    candidates.push_back({one.name, one.level, "<" + one.name + ">", one.name == "auto"});
  bench::Report report{.device = "dev0", .time_limit = std::chrono::seconds(60)};
  do {
    const double machine = noise(0.5);
    for (std::size_t index = 0; index < entrants.size(); ++index) {
      std::optional<double>& speed = candidates[index].speeds.emplace_back();
      if (report.rounds == 0 || report.decision.unsettled.contains(entrants[index].name))
        speed = entrants[index].speed * machine * noise(deviation);
    }
    report.decision = bench::decide(candidates, 0.05);
  } while (++report.rounds < most_rounds && !report.decision.unsettled.empty());
  return report;
}

std::string picks_in(const bench::Report& report) {
  std::vector<std::string> names;
  names.reserve(report.decision.picks.size());
  for (const auto& [level, pick] : report.decision.picks) names.push_back(pick.candidate.name);
  return fmt::format("{}", fmt::join(names, " "));
}

std::string said_of(const bench::Report& report) {
  return fmt::format("{}", fmt::join(verdict_of(report), " "));
}

TEST(ModesVerdict, NamesAClearWinnerForEachLevelAndWhatStrictnessCosts) {
  const bench::Report report = play({{"auto", Safety::strict, 60},
                                     {"frwr", Safety::strict, 75},
                                     {"fmr", Safety::lazy, 100},
                                     {"allphysical", Safety::none, 150}},
                                    0.0001);
  EXPECT_EQ(report.rounds, Ratio::least_rounds);
  EXPECT_EQ(
      said_of(report),
      "Use <frwr> for the safety level strict. Use <fmr> for the safety level lazy. "
      "Use <allphysical> for the safety level none. "
      "On dev0, strictness costs 50% (50% to 50%) of the speed of allphysical. "
      "The difference from frwr is real for auto (-20%), fmr (+33%) and allphysical (+100%).");
}

TEST(ModesVerdict, KeepsTheSafeDefaultInATie) {
  EXPECT_EQ(said_of(play({{"frwr", Safety::strict, 102},
                          {"auto", Safety::strict, 100},
                          {"allphysical", Safety::none, 100}},
                         0.0001)),
            "Use <auto> for the safety levels strict, lazy and none. "
            "Strictness showed no cost on dev0, and costs at most 1% of the speed. "
            "The difference from auto is noise, or too small to matter (under 5%), for frwr and "
            "allphysical.");
}

TEST(ModesVerdict, IsNotMisledByNoise) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const bench::Report tie = play({{"auto", Safety::strict, 100},
                                    {"fmr", Safety::lazy, 100},
                                    {"allphysical", Safety::none, 100}},
                                   0.1, 2000, seed);
    EXPECT_EQ(picks_in(tie), "auto auto auto") << seed;
    EXPECT_THAT(tie.decision.unsettled, testing::IsEmpty()) << seed;

    const bench::Report gap =
        play({{"auto", Safety::strict, 100}, {"fmr", Safety::lazy, 115}}, 0.1, 2000, seed);
    EXPECT_EQ(picks_in(gap), "auto fmr fmr") << seed;
    EXPECT_NEAR(gap.decision.unsafe_rival()->speed.estimate, 1.15, 0.06) << seed;
  }
}

TEST(ModesVerdict, SpendsNoMoreRoundsOnAClearLoser) {
  const bench::Report report = play(
      {{"auto", Safety::strict, 100}, {"mw", Safety::strict, 30}, {"frwr", Safety::strict, 100}},
      0.1);
  EXPECT_EQ(report.decision.others.at(0).speed.relation(0.05), Relation::slower);
  EXPECT_LT(report.decision.others.at(0).speed.rounds, 10);
  EXPECT_EQ(report.decision.others.at(1).speed.relation(0.05), Relation::same);
  EXPECT_GT(report.rounds, 50);
}

TEST(ModesVerdict, ReportsARealCostEvenIfItIsTooSmallToChangeTheAdvice) {
  const bench::Series steady(20, 100);
  bench::Series ahead;
  bench::Series erratic;
  for (int pair = 0; pair < 10; ++pair) {
    ahead.insert(ahead.end(), {102, 104});
    erratic.insert(erratic.end(), {50, 200});
  }
  const bench::Report report{
      .device = "dev0",
      .rounds = 20,
      .decision = bench::decide({{"auto", Safety::strict, "", true, steady},
                                 {"bounce", Safety::lazy, "", false, erratic},
                                 {"fmr", Safety::lazy, "", false, ahead}},
                                0.05)};
  EXPECT_EQ(picks_in(report), "auto auto auto");
  EXPECT_THAT(said_of(report), HasSubstr("strictness costs 3% (2% to 4%) of the speed of fmr."));
}

TEST(ModesVerdict, EndsEvenIfADifferenceIsExactlyTheThreshold) {
  for (unsigned seed = 0; seed < 10; ++seed)
    EXPECT_LT(
        play({{"auto", Safety::strict, 100}, {"fmr", Safety::lazy, 105}}, 0.05, 2000, seed).rounds,
        200);
}

TEST(ModesVerdict, SaysWhatEndedItUndecided) {
  const std::vector<Entrant> entrants{{"auto", Safety::strict, 100}, {"fmr", Safety::lazy, 108}};
  const bench::Report noisy = play(entrants, 0.3, 12);
  EXPECT_EQ(picks_in(noisy), "auto auto auto");
  EXPECT_THAT(said_of(noisy),
              HasSubstr("cannot be told from noise for fmr. The time limit of 60 s ended "
                        "the run after 12 rounds, too soon to rank fmr;"));

  bench::Report brief = play(entrants, 0, 2);
  brief.time_limit.reset();
  EXPECT_EQ(picks_in(brief), "auto auto auto");
  EXPECT_THAT(said_of(brief), HasSubstr("too few rounds to tell what strictness costs"));
  EXPECT_THAT(said_of(brief), HasSubstr("--repeat ended the run after 2 rounds, and it takes 6"));
}

TEST(ModesVerdict, RecommendsNothingForALevelThatNoStrategyMeets) {
  const bench::Report report =
      play({{"frwr", Safety::none, 100}, {"bounce", Safety::lazy, 50}}, 0.01);
  EXPECT_EQ(picks_in(report), "bounce frwr");
  EXPECT_THAT(said_of(report),
              testing::StartsWith("No measured strategy meets the safety level strict."));
  EXPECT_EQ(report.decision.unsafe_rival(), nullptr);
}

TEST(ModesVerdict, SaysWhenTcpIsFasterButNeverPicksIt) {
  const bench::Report report =
      play({{"auto", Safety::strict, 100}, {"tcp", std::nullopt, 130}}, 0.0001);
  EXPECT_EQ(picks_in(report), "auto auto auto");
  EXPECT_THAT(said_of(report),
              HasSubstr("real for tcp (+30%). If you do not need RDMA, proto=tcp is faster"));
}

TEST(ModesVerdict, ShowsADevicesNameAsText) {
  bench::Report report = play({{"auto", Safety::strict, 100}, {"fmr", Safety::lazy, 200}}, 0);
  report.device = "\033[2J<script>";
  EXPECT_THAT(bench::as_html(report), HasSubstr("\\x1b[2J&#60;script&#62;"));
  EXPECT_THAT(bench::as_html(report), Not(HasSubstr("<script>")));
  EXPECT_THAT(bench::as_text(report), Not(HasSubstr("\033")));
}

}  // namespace
}  // namespace keyhole::test
