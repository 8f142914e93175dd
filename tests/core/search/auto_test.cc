#include <gtest/gtest.h>

#include <iterator>
#include <set>
#include <span>

#include "core/search/model/prior_mapping.h"
#include "core/search/model/warm_start.h"
#include "core/search/pareto.h"
#include "tests/core/search/landscapes.h"

namespace tunefleet {
namespace {

// 100 random trials on `space`.
Prior SampledPrior(const std::shared_ptr<const Space>& space, const CostFunction& cost) {
  Prior prior;
  for (const Point& point :
       Drive(*MakeStrategy("random", {.space = space, .seed = 99}), cost, 100)) {
    prior.trials.push_back({space->ConfigOf(point), cost(point)});
  }
  return prior;
}

TEST(Auto, FindsTheBottomOfAMillionConfigs) {
  EXPECT_LT(MeanLowestInBowl("auto", {.space = Grid(std::vector(6, 10))}, 80), 1.11);
}

TEST(Auto, SeesOnlyTheOrderOfCosts) {
  const StrategySetup setup{.space = Grid({10, 10, 10})};
  const auto whole = [](const Point& point) { return std::round(10 * Bowl(point)); };
  const auto negative = [&](const Point& point) { return -1e9 / whole(point); };
  EXPECT_EQ(Drive(*MakeStrategy("auto", setup), negative, 30),
            Drive(*MakeStrategy("auto", setup), whole, 30));
}

// Parameters with the seven powers of two from `least` up.
std::shared_ptr<const Space> Doublings(int parameters, std::int64_t least) {
  SpaceSpec spec;
  for (int axis = 0; axis < parameters; ++axis) {
    spec.parameters.push_back({"p" + std::to_string(axis), {}});
    for (int step = 0; step < 7; ++step) spec.parameters.back().values.emplace_back(least << step);
  }
  return std::make_shared<const Space>(spec);
}

TEST(Auto, OpensOnTheEndsOfListsNoMoreThanChanceWhenResultsSayNothing) {
  const auto noise = [](const Point& point) { return Random(PointHash()(point)).Uniform(); };
  double share = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const auto strategy = MakeStrategy("auto", {.space = Doublings(4, 2), .seed = seed});
    for (const Point& point : Drive(*strategy, noise, 10)) {
      const auto ends = std::ranges::count(point, 0) + std::ranges::count(point, 6);
      share += static_cast<double>(ends) / 400;
    }
  }
  EXPECT_LT(share, 2.0 / 7);
}

TEST(Auto, FindsABestInACorner) {
  const auto slope = [](const Point& point) { return 1.0 * point[0] - point[1] - point[2]; };
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto strategy = MakeStrategy("auto", {.space = Doublings(3, 2), .seed = seed});
    EXPECT_EQ(std::ranges::count(Drive(*strategy, slope, 20), Point{0, 6, 6}), 1);
  }
}

TEST(Encoding, ExpectsLessOfTheEndsOfAListExceptOfOne) {
  const auto expected = [](std::int64_t least) {
    const Encoding encoding(Doublings(1, least)->parameters(), Encoding::PowersOfTwo::kFavored);
    return Encoding::Expected(encoding.Encode(std::vector<Point>{{0}, {3}, {6}}));
  };
  EXPECT_LT(expected(16)[0], expected(16)[1]);
  EXPECT_LT(expected(16)[2], expected(16)[1]);
  EXPECT_EQ(expected(1)[0], expected(1)[1]);
  EXPECT_LT(expected(1)[2], expected(1)[1]);
}

TEST(Encoding, PredictsARidgeBetterWithRatios) {
  const auto space = Doublings(4, 1);
  TrainingSet results;
  for (const Point& point : Drive(*MakeStrategy("random", {.space = space}), Bowl, 60)) {
    results.points.push_back(point);
    results.costs.push_back(std::abs(1.0 * point[0] - point[2]));
  }
  const auto misfit = [&](Encoding::Ratios ratios) {
    const Encoding encoding(space->parameters(), Encoding::PowersOfTwo::kFavored, ratios);
    const ModelInputs inputs = encoding.Encode(results.points);
    const Eigen::VectorXf targets = RankTargets(results.costs);
    const Covariance fitted = FitCovariance(encoding.StartingCovariance(), inputs, targets);
    return Regress(fitted, inputs, targets).misses.squaredNorm();
  };
  EXPECT_LT(misfit(Encoding::Ratios::kSeen), 0.7 * misfit(Encoding::Ratios::kIgnored));
}

// p0 trades one cost for the other, and the rest are best for both at the bottom of a bowl.
CostPair TradeOff(const Point& point) {
  const double both = Bowl({point[1], point[2], point[3]});
  return {both + point[0] / 9.0, both + (9 - point[0]) / 9.0};
}

// Of the ten configs of the front, the mean number among a search's 70 trials.
double FoundOfFront(bool tell_second, std::size_t batch) {
  double found = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto strategy = MakeStrategy("auto", {.space = Grid({10, 10, 10, 10}), .seed = seed});
    const auto cost = [&](const Point& point) -> std::optional<double> {
      if (point[1] == 7) return std::nullopt;
      if (tell_second && point[2] != 0) strategy->TellSecond(point, TradeOff(point).second);
      return TradeOff(point).first;
    };
    for (const Point& point : Drive(*strategy, cost, 70, batch)) {
      found += Point(point.begin() + 1, point.end()) == Point{2, 5, 8} ? 0.25 : 0;
    }
  }
  return found;
}

TEST(Auto, SearchesForTheFrontOfTwoObjectives) {
  EXPECT_GT(FoundOfFront(true, 1), 8);
  EXPECT_GT(FoundOfFront(true, 4), 7);
  EXPECT_LT(FoundOfFront(false, 1), 5);
}

// How many of 4 searches' 160 trials go to configs that run as fast as their twins, but take ten
// times as long to compile.
int CountSlowCompilations(const Values& options) {
  int slow = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const auto strategy =
        MakeStrategy("auto", {.space = Grid({10, 10, 10, 2}), .seed = seed, .options = options});
    for (int trial = 0; trial < 40; ++trial) {
      const Point point = strategy->Ask().value();
      const double time_ms = Bowl({point[0], point[1], point[2]});
      slow += static_cast<int>(point[3] == 1);
      strategy->Charge(point, point[3] == 1 ? 5000 : 500, time_ms);
      strategy->Tell(point, time_ms);
    }
  }
  return slow;
}

TEST(Auto, PrefersConfigsThatAreQuickToTry) {
  EXPECT_LT(CountSlowCompilations({}), 40);
  EXPECT_GT(CountSlowCompilations({{"thrift", 0.0}}), 55);
}

TEST(Auto, IgnoresEffortsThatMakeNoSense) {
  const StrategySetup setup{.space = Grid({10, 10, 10})};
  const auto charged = MakeStrategy("auto", setup);
  const auto cost = [&](const Point& point) {
    for (const double odd : {0.0, -1.0, std::nan(""), 1e308}) charged->Charge(point, odd, odd);
    return Bowl(point);
  };
  EXPECT_EQ(Drive(*charged, cost, 20), Drive(*MakeStrategy("auto", setup), Bowl, 20));
}

TEST(Auto, LearnsWhereConfigsFail) {
  const auto fails = [](const Point& point) { return point[3] >= 4; };
  const auto cost = [&](const Point& point) {
    return fails(point) ? std::nullopt : std::optional(Bowl(point));
  };
  const auto asked = Drive(*MakeStrategy("auto", {.space = Grid({10, 10, 10, 10})}), cost, 60);
  EXPECT_LT(std::ranges::count_if(asked, fails), 18);  // Chance would meet 36.
}

TEST(Auto, ExhaustsASpaceLargerThanItsModelAndPool) {
  const auto space = Grid({9, 9, 7});
  const auto strategy =
      MakeStrategy("auto", {.space = space, .options = {{"candidates", std::int64_t{10}}}});
  const auto asked = Drive(*strategy, Bowl, 1000, 150);
  EXPECT_EQ(asked.size(), space->size());
  EXPECT_EQ(std::set(asked.begin(), asked.end()).size(), space->size());
}

TEST(Auto, SpreadsPendingTrialsOut) {
  const auto space = Grid({30, 30});
  const auto strategy = MakeStrategy("auto", {.space = space});
  std::set<Point> quarters;
  for (const Point& point : Drive(*strategy, Bowl, 16, 100)) {
    quarters.insert({point[0] / 15, point[1] / 15});
  }
  EXPECT_EQ(quarters.size(), 4);
}

TEST(Auto, TwoSuccessorsOfASearchAgree) {
  const auto space = Grid({10, 10, 10, 10}, {"p0 != p1"});
  const StrategySetup setup{.space = space, .seed = 5, .priors = {SampledPrior(space, Bowl)}};
  const auto stored = Drive(*MakeStrategy("auto", setup), Bowl, 25, 4);
  const auto take_over = [&] {
    const auto successor = MakeStrategy("auto", setup);
    for (const Point& point : std::span(stored).first(21)) successor->Tell(point, Bowl(point));
    for (const Point& point : std::span(stored).subspan(21)) successor->Adopt(point);
    return Drive(*successor, Bowl, 10);
  };
  const auto more = take_over();
  EXPECT_EQ(take_over(), more);
  EXPECT_EQ(std::ranges::find_first_of(more, stored), more.end());
}

TEST(Auto, LosesLittleToTakeovers) {
  const StrategySetup setup{.space = Grid(std::vector(6, 10))};
  std::vector<Point> stored;
  for (int server = 0; server < 12; ++server) {
    const auto successor = MakeStrategy("auto", setup);
    for (const Point& point : stored) successor->Tell(point, Bowl(point));
    std::ranges::copy(Drive(*successor, Bowl, 7), std::back_inserter(stored));
  }
  EXPECT_LT(LowestInBowl(stored), 1.25);  // Chance would need 14,000 trials.
}

TEST(WarmStart, IsOnlyAHint) {
  const auto space = Grid({4, 5});
  const auto strategy =
      MakeStrategy("auto", {.space = space, .priors = {SampledPrior(space, Bowl)}});
  EXPECT_EQ(Drive(*strategy, Bowl, 100).size(), 20);
}

TEST(WarmStart, TakesOnlyTheBestOfAPriorThatIsNoise) {
  const auto space = Grid(std::vector(5, 10));
  const auto noise = [](const Point& point) { return Random(PointHash()(point)).Uniform(); };
  Random random(0);
  const WarmStart noisy(*space, std::vector{SampledPrior(space, noise)}, random);
  EXPECT_TRUE(noisy.cold());
  EXPECT_EQ(noisy.champions().size(), 1);
  EXPECT_FALSE(WarmStart(*space, std::vector{SampledPrior(space, Bowl)}, random).cold());
}

TEST(WarmStart, BeginsWithThePriorsBest) {
  const auto space = Grid({10, 10, 10});
  const Prior prior = {{{space->ConfigOf({1, 1, 1}), 5},
                        {space->ConfigOf({6, 2, 8}), -3},
                        {space->ConfigOf({2, 2, 2}), std::nullopt}}};
  EXPECT_EQ(MakeStrategy("auto", {.space = space, .priors = {prior}})->Ask(), Point({6, 2, 8}));
  const auto narrower = Grid({10, 10, 10}, {"p0 < 5"});
  EXPECT_EQ(MakeStrategy("auto", {.space = narrower, .priors = {prior}})->Ask(), Point({1, 1, 1}));
}

TEST(WarmStart, HelpsAlsoFromAnotherSpace) {
  const auto space = Grid(std::vector(5, 10));
  const double cold = MeanLowestInBowl("auto", {.space = space}, 8);
  for (const auto& source : {space, Grid({10, 10, 10, 10}), Grid({7, 12, 10, 10, 10, 3})}) {
    EXPECT_LT(MeanLowestInBowl("auto", {.space = space, .priors = {SampledPrior(source, Bowl)}}, 8),
              cold);
  }
}

TEST(WarmStart, RecoversFromAMisleadingPrior) {
  const auto space = Grid(std::vector(5, 10));
  const std::vector<CostFunction> lies = {
      [](const Point& point) { return -Bowl(point); },
      [](const Point& point) { return Random(PointHash()(point)).Uniform(); }};
  for (const CostFunction& lie : lies) {
    EXPECT_LT(MeanLowestInBowl("auto", {.space = space, .priors = {SampledPrior(space, lie)}}, 70),
              1.11);
  }
}

TEST(WarmStart, TakesPriorsThatSayNothing) {
  const auto space = Grid({4, 5});
  const std::vector<Prior> priors = {
      {},
      SampledPrior(space, [](const Point&) { return std::nullopt; }),
      SampledPrior(space, [](const Point&) { return 1; }),
      {{{{{"other", true}}, 1}}},
      {{{{{"p0", "word"}}, std::nan("")}, {{{"p0", 1e300}}, 2}, {{}, 3}}}};
  EXPECT_EQ(Drive(*MakeStrategy("auto", {.space = space, .priors = priors}), Bowl, 100, 3).size(),
            20);
}

TEST(MapPrior, TakesTheNearestNumberAndOnlyTheSameWord) {
  const auto trial = [](std::int64_t block, const char* mode, std::optional<double> cost) {
    return PriorTrial{{{"block", block}, {"mode", mode}, {"gone", true}}, cost};
  };
  const MappedPrior mapped =
      MapPrior({{trial(48, "a", 2), trial(32, "b", 3), trial(16, "b", 1), trial(64, "c", 0),
                 trial(2048, "b", std::nullopt), trial(32, "a", std::nullopt)}},
               {{"block", {std::int64_t{32}, std::int64_t{64}}},
                {"mode", {"a", "b"}},
                {"new", {false, true}}});
  EXPECT_EQ(mapped.unknown, std::vector({false, false, true}));
  std::vector<std::pair<Point, double>> outcomes;
  for (const auto& [point, cost] : mapped.outcomes) outcomes.emplace_back(point, cost);
  EXPECT_EQ(outcomes, (std::vector<std::pair<Point, double>>{
                          {{1, 0, 0}, 2}, {{0, 1, 0}, 3}, {{0, 0, 0}, kFailedCost}}));
}

}  // namespace
}  // namespace tunefleet
