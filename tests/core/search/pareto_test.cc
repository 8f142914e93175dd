#include "core/search/pareto.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/random.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(ParetoFront, KeepsWhatNothingBeatsInOrderOfTheFirstCost) {
  const std::vector<CostPair> costs = {{3, 1}, {2, 2}, {-1, 5}, {2, 3}, {4, 1}, {2, 2}};
  EXPECT_THAT(ParetoFront(costs), ElementsAre(2, 1, 0));
}

TEST(ParetoFront, LeavesOutWhatIsNotFinite) {
  const std::vector<CostPair> costs = {{NAN, 0}, {0, INFINITY}, {-INFINITY, 0}};
  EXPECT_THAT(ParetoFront(costs), IsEmpty());
  EXPECT_THAT(ParetoFront({}), IsEmpty());
}

TEST(Hypervolume, CountsTheCellsOfAGridThatSomePairBeats) {
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<CostPair> costs(random.Below(8));
    for (CostPair& pair : costs) {
      pair = {static_cast<double>(random.Below(10)), static_cast<double>(random.Below(10))};
    }
    int cells = 0;
    for (int x = 0; x < 7; ++x) {
      for (int y = 0; y < 8; ++y) {
        const auto beats = [&](CostPair pair) { return pair.first <= x && pair.second <= y; };
        cells += std::ranges::any_of(costs, beats) ? 1 : 0;
      }
    }
    EXPECT_EQ(Hypervolume(costs, {7, 8}), cells);
  }
}

}  // namespace
}  // namespace tunefleet
