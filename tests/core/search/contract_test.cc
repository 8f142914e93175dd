// What every strategy promises.

#include <gtest/gtest.h>

#include <malloc.h>

#include <limits>
#include <set>

#include "tests/core/search/landscapes.h"

namespace tunefleet {
namespace {

class EveryStrategy : public testing::TestWithParam<std::string> {
 protected:
  static std::unique_ptr<Strategy> Make(std::shared_ptr<const Space> space,
                                        std::uint64_t seed = 0) {
    return MakeStrategy(GetParam(), {.space = std::move(space), .seed = seed});
  }

  static void ExpectDistinctAndValid(const Space& space, const std::vector<Point>& points) {
    EXPECT_EQ(std::set(points.begin(), points.end()).size(), points.size());
    for (const Point& point : points) ASSERT_TRUE(space.Contains(point));
  }

  static void ExpectExhausts(const std::shared_ptr<const Space>& space, const CostFunction& cost,
                             std::size_t batch) {
    const auto asked = Drive(*Make(space), cost, space->size() + 5, batch);
    EXPECT_EQ(asked.size(), space->size());
    ExpectDistinctAndValid(*space, asked);
  }
};

TEST_P(EveryStrategy, TriesEachConfigOnceAndEnds) {
  for (const auto& space : {Grid({}), Grid({1}), Grid({2}), Grid({1, 2, 1, 2}), Grid({70}),
                            Grid({6, 6, 3}, {"p0 * p1 <= 12"}), Grid({9, 9}, {"p0 == p1"})}) {
    for (const std::size_t batch : {1, 7, 1000}) ExpectExhausts(space, Bowl, batch);
  }
}

TEST_P(EveryStrategy, EndsWhateverTheCostsAre) {
  const std::vector<std::optional<double>> odd = {
      std::nullopt, 0, -1, 1e308, -1e308, std::nan(""), -std::numeric_limits<double>::infinity()};
  const auto space = Grid({5, 4, 3});
  for (const auto cost : odd) ExpectExhausts(space, [&](const Point&) { return cost; }, 2);
  ExpectExhausts(
      space, [&](const Point& point) { return odd[PointHash()(point) % odd.size()]; }, 2);
}

TEST_P(EveryStrategy, TakesWordsFloatsAndBooleans) {
  const auto space = std::make_shared<const Space>(
      SpaceSpec{.parameters = {{"type", {"float", "double", "half"}},
                               {"scale", {1e-7, 0.5, -2.0}},
                               {"mixed", {true, std::int64_t{1}, 1.0}},
                               {"on", {false, true}}}});
  ExpectExhausts(space, Bowl, 1);
}

TEST_P(EveryStrategy, SkipsWhatWasAdoptedOrTold) {
  const auto space = Grid({4, 4});
  const auto strategy = Make(space);
  strategy->Adopt({0, 0});
  strategy->Adopt({0, 0});
  strategy->Tell({1, 1}, 2);
  strategy->Tell({1, 1}, 1);
  strategy->Tell({9, 9}, 0);
  strategy->Adopt({1});
  auto all = Drive(*strategy, Bowl, 100);
  all.insert(all.end(), {{0, 0}, {1, 1}});
  EXPECT_EQ(all.size(), space->size());
  ExpectDistinctAndValid(*space, all);
}

TEST_P(EveryStrategy, FollowsItsSeed) {
  const auto space = Grid({10, 10, 10, 10});
  const auto first = Drive(*Make(space, 1), Bowl, 30, 3);
  EXPECT_EQ(Drive(*Make(space, 1), Bowl, 30, 3), first);
  EXPECT_NE(Drive(*Make(space, 2), Bowl, 30, 3), first);
}

TEST_P(EveryStrategy, SearchesSpacesTooLargeToList) {
  for (const auto& space : {Grid(std::vector(12, 10), {"p0 <= p1", "p2 * p3 < 40"}),
                            Grid(std::vector(24, 10)), Grid({5000, 3})}) {
    const auto asked = Drive(*Make(space), Bowl, 30, 4);
    EXPECT_EQ(asked.size(), 30);
    ExpectDistinctAndValid(*space, asked);
  }
}

TEST(BruteForce, KeepsAFewBytesForEachTrial) {
  const auto space = Grid({200, 100});
  const std::size_t before = mallinfo2().uordblks;
  const auto strategy = MakeStrategy("brute_force", {.space = space});
  while (const std::optional<Point> point = strategy->Ask()) strategy->Tell(*point, 1);
  EXPECT_LT(mallinfo2().uordblks, before + 20 * space->size());
}

TEST(BruteForce, TellsApartConfigsOfASpaceThatCannotBeNumbered) {
  // Of 2^70 combinations, these two are 2^64 apart.
  std::vector<Point> points(2, Point(70));
  points[1][5] = 1;
  const auto space = std::make_shared<const Space>(Grid(std::vector(70, 2))->parameters(), points);
  EXPECT_EQ(Drive(*MakeStrategy("brute_force", {.space = space}), Bowl, 5).size(), 2);
}

class EveryGuidedStrategy : public EveryStrategy {};

TEST_P(EveryGuidedStrategy, BeatsChanceOnABowl) {
  const StrategySetup setup{.space = Grid(std::vector(6, 10), {"p0 + p1 < 14"})};
  const std::size_t trials = GetParam() == "auto" ? 60 : 300;
  for (const std::size_t batch : {1, 8}) {
    EXPECT_LT(MeanLowestInBowl(GetParam(), setup, trials, batch),
              MeanLowestInBowl("random", setup, 300));
  }
}

TEST_P(EveryGuidedStrategy, ContinuesASearchThatItTakesOver) {
  const auto space = Grid(std::vector(6, 10));
  auto all = Drive(*MakeStrategy("random", {.space = space}), Bowl, 1000);
  const auto strategy = Make(space);
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (index % 100 == 0) {
      strategy->Adopt(all[index]);
    } else {
      strategy->Tell(all[index], Bowl(all[index]));
    }
  }
  const auto more = Drive(*strategy, Bowl, 21);
  // A fresh start would put a fifth of them among the best fifth so far.
  std::vector<double> costs(all.size());
  std::ranges::transform(all, costs.begin(), Bowl);
  std::ranges::sort(costs);
  const auto good = [&](const Point& point) { return Bowl(point) < costs[costs.size() / 5]; };
  EXPECT_GT(std::ranges::count_if(more, good), 10);
  all.insert(all.end(), more.begin(), more.end());
  ExpectDistinctAndValid(*space, all);
}

std::vector<std::string> GuidedStrategyNames() {
  std::vector<std::string> names = StrategyNames();
  std::erase(names, "random");
  std::erase(names, "brute_force");
  return names;
}

INSTANTIATE_TEST_SUITE_P(Search, EveryGuidedStrategy, testing::ValuesIn(GuidedStrategyNames()),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(Search, EveryStrategy, testing::ValuesIn(StrategyNames()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace tunefleet
