#include "core/search/cover.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/base/random.h"

namespace tunefleet {
namespace {

using Serving = std::vector<std::optional<std::size_t>>;
constexpr std::nullopt_t kUnmeasured = std::nullopt;

TEST(Cover, DropsTheAllRounderOnceTwoSpecialistsFit) {
  const auto covers = ChooseCovers({{1.25, 125}, {1, 400}, {4, 100}}, {1, 1}, 5);
  ASSERT_EQ(covers.size(), 2);
  EXPECT_EQ(covers[0].serving, (Serving{0, 0}));
  EXPECT_DOUBLE_EQ(covers[0].mean, 0.8);
  EXPECT_EQ(covers[1].serving, (Serving{1, 2}));
  EXPECT_DOUBLE_EQ(covers[1].worst, 1);
}

TEST(Cover, FollowsTheWeights) {
  const auto covers = ChooseCovers({{1, 2}, {2, 1}}, {1, 3}, 1);
  ASSERT_EQ(covers.size(), 1);
  EXPECT_EQ(covers[0].serving, (Serving{1, 1}));
  EXPECT_DOUBLE_EQ(covers[0].mean, 0.875);
  EXPECT_DOUBLE_EQ(covers[0].worst, 0.5);
}

TEST(Cover, ServesMoreWorkloadsBeforeItServesThemFaster) {
  const auto covers =
      ChooseCovers({{1, kUnmeasured, kUnmeasured}, {100, 1, kUnmeasured}}, {100, 1, 1}, 1);
  ASSERT_EQ(covers.size(), 1);
  EXPECT_EQ(covers[0].serving, (Serving{1, 1, kUnmeasured}));
  EXPECT_EQ(covers[0].worst, 0);
}

TEST(Cover, IsEmptyIfNothingRan) {
  EXPECT_TRUE(ChooseCovers({}, {1}, 3).empty());
  EXPECT_TRUE(ChooseCovers({{kUnmeasured}}, {1}, 3).empty());
}

double MeanOfBestTriple(const CostTable& costs) {
  const std::size_t workloads = costs[0].size();
  std::vector<double> least(workloads, 1e9);
  for (const auto& row : costs) {
    for (std::size_t w = 0; w < workloads; ++w) least[w] = std::min(least[w], *row[w]);
  }
  double best = 0;
  for (std::size_t a = 0; a < costs.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      for (std::size_t c = 0; c < b; ++c) {
        double sum = 0;
        for (std::size_t w = 0; w < workloads; ++w) {
          sum += least[w] / std::min({*costs[a][w], *costs[b][w], *costs[c][w]});
        }
        best = std::max(best, sum / static_cast<double>(workloads));
      }
    }
  }
  return best;
}

TEST(Cover, ComesCloseToTheBestOfAllTriples) {
  Random random(1);
  for (int table = 0; table < 20; ++table) {
    CostTable costs(20);
    for (auto& row : costs) {
      for (int w = 0; w < 12; ++w) row.emplace_back(1 + random.Uniform());
    }
    const auto covers = ChooseCovers(costs, std::vector<double>(12, 1), 3);
    ASSERT_EQ(covers.size(), 3);
    EXPECT_NEAR(covers[2].mean, MeanOfBestTriple(costs), 0.005);
  }
}

}  // namespace
}  // namespace tunefleet
