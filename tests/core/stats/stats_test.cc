#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/stats/comparison.h"
#include "core/stats/estimate.h"
#include "core/stats/final.h"
#include "core/stats/leaders.h"
#include "core/stats/race.h"

namespace tunefleet {
namespace {

using ::testing::ElementsAre;
using namespace std::chrono_literals;

std::vector<double> Noisy(double median, double noise, int count, Random& random) {
  std::vector<double> samples(count);
  for (double& sample : samples) sample = median * std::exp(noise * random.Normal());
  return samples;
}

Race RunRace(const StoppingRule& rule, const Rivals& rivals, const std::function<double()>& time) {
  Race race(rule, rivals);
  while (!race.Done()) {
    const double time_ms = time();
    race.Add(time_ms, time_ms);
  }
  return race;
}

// Returns the time that it took.
double Hold(Final& final, const std::function<double(std::size_t index, double now_ms)>& time) {
  double elapsed_ms = 0;
  for (auto order = final.Next(0); !order.empty(); order = final.Next(elapsed_ms)) {
    for (const std::size_t index : order) {
      const double time_ms = time(index, elapsed_ms);
      final.series(index).Add(time_ms, time_ms);
      elapsed_ms += time_ms;
    }
  }
  return elapsed_ms;
}

TEST(Estimate, KnowsWhatCannotBeATime) {
  for (const double time_ms :
       {0.0, -1.0, 9e-5, std::nan(""), std::numeric_limits<double>::infinity()}) {
    EXPECT_FALSE(IsPlausibleTime(time_ms)) << time_ms;
  }
  EXPECT_TRUE(IsPlausibleTime(1e-4F));
}

TEST(Estimate, OfFewSamplesSpansThemAll) {
  const Estimate estimate = EstimateMedian(std::vector<double>{4, 1, 100, 2});
  EXPECT_EQ(estimate.median, 3);
  EXPECT_EQ(estimate.low, 1);
  EXPECT_EQ(estimate.high, 100);
}

TEST(Estimate, CoversTheTrueMedianNineteenTimesInTwenty) {
  Random random(1);
  for (const int count : {8, 11, 17, 30, 200}) {
    int covered = 0;
    for (int run = 0; run < 1000; ++run) {
      const Estimate estimate = EstimateMedian(Noisy(1, 0.3, count, random));
      covered += estimate.low <= 1 && 1 <= estimate.high ? 1 : 0;
    }
    EXPECT_GE(covered, 935) << count;
  }
}

TEST(Beats, HardlyEverTellsTwinsApart) {
  Random random(2);
  for (const int count : {3, 7, 12, 100}) {
    int wins = 0;
    for (int run = 0; run < 1000; ++run) {
      wins += Beats(Noisy(1, 0.1, count, random), Noisy(1, 0.1, count, random)) ? 1 : 0;
    }
    EXPECT_LE(wins, 5) << count;
  }
}

TEST(Beats, SeesASmallLeadInManySamplesAndALargeOneInFew) {
  Random random(3);
  EXPECT_TRUE(Beats(Noisy(1, 0.1, 2000, random), Noisy(1.03, 0.1, 2000, random)));
  EXPECT_TRUE(Beats(std::vector{1.0}, std::vector{2.0}));
  EXPECT_FALSE(Beats(std::vector{1.0}, std::vector{1.2}));
  EXPECT_FALSE(Beats(std::vector(500, 1.0), std::vector(500, 1.005)));
  EXPECT_FALSE(Beats({}, std::vector{1.0}));
}

TEST(Series, WarmsUpUntilTheTimesSettle) {
  Series series;
  for (const double time_ms : {9.0, 6.0, 4.0, 3.0, 2.0, 1.5, 1.0, 1.01, 1.02}) {
    series.Add(time_ms, time_ms);
  }
  EXPECT_THAT(std::vector(series.samples().begin(), series.samples().end()),
              ElementsAre(1.01, 1.02));
}

TEST(Race, SamplesASteadyKernelBrieflyAndANoisyOneForLonger) {
  Random random(4);
  const Race steady = RunRace({}, {}, [] { return 0.01; });
  const Race noisy = RunRace({}, {}, [&] { return 0.05 * std::exp(0.05 * random.Normal()); });
  EXPECT_LE(steady.series().samples().size(), 7);
  EXPECT_GT(noisy.series().samples().size(), 30);
  EXPECT_LE(EstimateMedian(noisy.series().samples()).Precision(), 0.01);
}

TEST(Race, GivesANoisyConfigMoreTimeOnlyIfItMayBeTheBest) {
  Random random(8);
  const auto noisy = [&] { return std::exp(0.2 * random.Normal()); };
  EXPECT_NEAR(RunRace({}, {.leader_ms = 1.1}, noisy).series().cost_ms(), 300, 3);
  EXPECT_LT(RunRace({}, {.leader_ms = 0.85}, noisy).series().cost_ms(), 103);
}

TEST(Race, SpendsLittleOnAKernelThatIsAllLaunch) {
  Random random(9);
  const Race race = RunRace({}, {}, [&] { return 0.005 * std::exp(0.3 * random.Normal()); });
  EXPECT_GE(race.series().samples().size(), 5);
  EXPECT_LT(race.series().cost_ms(), 1);
}

TEST(Race, TakesTheCountThatIsAskedFor) {
  const Race race =
      RunRace({.kind = StoppingRule::Kind::kCount, .count = 23}, {}, [] { return 1.0; });
  EXPECT_EQ(race.series().samples().size(), 23);
}

TEST(Race, StopsWhenTheEntropyLevelsOff) {
  Random random(5);
  const Race race = RunRace({.kind = StoppingRule::Kind::kEntropy}, {}, [&] {
    return 0.01 * (1 + 0.02 * static_cast<double>(random.Below(8)));
  });
  EXPECT_GT(race.series().samples().size(), 20);
  EXPECT_LT(race.series().samples().size(), 1000);
}

TEST(Race, KeepsEveryRuleToItsCap) {
  Random random(6);
  for (const auto kind :
       {StoppingRule::Kind::kPrecision, StoppingRule::Kind::kEntropy, StoppingRule::Kind::kCount}) {
    const Race race = RunRace({.kind = kind, .count = 5000, .max_time_ms = 30}, {},
                              [&] { return 1 + random.Uniform(); });
    EXPECT_GE(race.series().cost_ms(), 30);
    EXPECT_LT(race.series().cost_ms(), 32);
  }
}

TEST(Race, StopsAClearLoserAfterARunOrTwo) {
  EXPECT_EQ(RunRace({}, {.leader_ms = 10, .baseline_ms = 80}, [] { return 90.0; }).series().runs(),
            1);
  const Race race = RunRace({}, {.leader_ms = 2}, [] { return 4.0; });
  EXPECT_TRUE(race.Lost());
  EXPECT_EQ(race.series().runs(), 2);
}

TEST(Race, ForgivesAnOutlierInTheFirstRun) {
  double next_ms = 50;
  const Race race =
      RunRace({}, {.leader_ms = 1, .baseline_ms = 2}, [&] { return std::exchange(next_ms, 0.9); });
  EXPECT_FALSE(race.Lost());
  EXPECT_EQ(EstimateMedian(race.series().samples()).median, 0.9);
}

TEST(Race, EndsWhenEverySampleIsDropped) {
  Race race({}, {});
  while (!race.Done()) race.AddDropped(0.01);
  EXPECT_TRUE(race.series().samples().empty());
}

TEST(Race, OutlastsADipThatTakesAllOfASlowKernelsTime) {
  Race race({}, {});
  race.AddDropped(5000);
  EXPECT_FALSE(race.Done());

  Final final(2, {.max_time_ms = 1000});
  ASSERT_THAT(final.Next(0), ElementsAre(0, 1));
  final.series(0).Add(5000, 5000);
  final.series(1).AddDropped(5000);
  EXPECT_THAT(final.Next(10000), ElementsAre(1));
}

TEST(Leaders, AreThoseThatMayBeTheBestAndAtLeastThree) {
  EXPECT_THAT(PickLeaders(std::vector<Estimate>{{9, 9, 9}, {1, 1, 1}, {5, 5, 5}, {3, 3, 3}}),
              ElementsAre(1, 3, 2));
  EXPECT_THAT(PickLeaders(std::vector<Estimate>{
                  {1, 1, 1}, {1.1, 1.1, 1.1}, {1.2, 1.2, 1.2}, {1.3, 1.3, 1.3}, {1.4, 0.9, 2}}),
              ElementsAre(0, 1, 2, 4));
  EXPECT_EQ(PickLeaders(std::vector<Estimate>(50, {1, 1, 1})).size(), 8);
  EXPECT_EQ(PickLeaders(std::vector<Estimate>(50, {1, 0.98, 1.02})).size(), kMaxLeaders);
  EXPECT_TRUE(PickLeaders({}).empty());
}

TEST(Leaders, GetAShareOfTheSearchsTime) {
  EXPECT_EQ(DefaultFinalTime(200s, 1ms), 20s);
  EXPECT_EQ(DefaultFinalTime(10h, 1ms), 120s);
  EXPECT_EQ(DefaultFinalTime(1s, 1ms), 10s);
  EXPECT_EQ(DefaultFinalTime(5s, 6s), 2s);
}

TEST(Final, IsFairUnderDrift) {
  Final final(2, {});
  Hold(final, [](std::size_t, double now_ms) { return 1 + now_ms / 500; });
  EXPECT_FALSE(Beats(final.series(0).samples(), final.series(1).samples()));
  EXPECT_FALSE(Beats(final.series(1).samples(), final.series(0).samples()));
}

TEST(Final, SpendsItsTimeOnTheCloseContenders) {
  Random random(7);
  const std::vector<double> medians = {0.5, 0.1, 0.104};
  Final final(3, {});
  Hold(final,
       [&](std::size_t index, double) { return medians[index] * std::exp(0.1 * random.Normal()); });
  EXPECT_TRUE(Beats(final.series(1).samples(), final.series(2).samples()));
  EXPECT_GT(final.series(2).runs(), 4 * final.series(0).runs());
}

TEST(Final, DoesNotGoOnForANegligibleGap) {
  Random random(10);
  Final final(2, {.max_time_ms = 10'000});
  const auto time = [&](std::size_t index, double) {
    return (index == 0 ? 1 : 1.008) * std::exp(0.02 * random.Normal());
  };
  EXPECT_LT(Hold(final, time), 200);
}

TEST(Final, OfSlowKernelsHoldsOneRound) {
  Final final(3, {.max_time_ms = 2000});
  EXPECT_EQ(Hold(final, [](std::size_t, double) { return 2000.0; }), 6000);
}

TEST(Final, LeavesOutAContenderThatFailed) {
  Final final(2, {});
  final.Remove(0);
  Hold(final, [](std::size_t, double) { return 1.0; });
  EXPECT_EQ(final.series(0).runs(), 0);
  EXPECT_GE(final.series(1).samples().size(), 12);
}

}  // namespace
}  // namespace tunefleet
