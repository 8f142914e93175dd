#include "core/search/model/targets.h"

#include <algorithm>
#include <cmath>

namespace tunefleet {
namespace {

// For each cost, the share of all costs that are lower, with half of those that are equal.
Eigen::ArrayXf SharesBelow(std::span<const double> costs) {
  std::vector<double> sorted(costs.begin(), costs.end());
  std::ranges::sort(sorted);
  Eigen::ArrayXf shares(costs.size());
  Eigen::Index row = 0;
  for (const double cost : costs) {
    const auto [first, last] = std::ranges::equal_range(sorted, cost);
    const auto twice_rank = (first - sorted.begin()) + (last - sorted.begin());
    shares[row++] = static_cast<float>(twice_rank) / static_cast<float>(2 * sorted.size());
  }
  return shares;
}

Eigen::VectorXf Standardized(const Eigen::VectorXf& values) {
  const Eigen::VectorXf centered = Centered(values);
  return centered / std::max(std::sqrt(centered.array().square().mean()), 1e-3F);
}

}  // namespace

TrainingSet BestAndRandom(std::span<const Outcome> ranked, std::size_t limit, Random& random) {
  TrainingSet chosen;
  std::size_t left = ranked.size();
  for (const auto& [point, cost] : ranked) {
    const std::size_t taken = chosen.points.size();
    if (taken < limit / 2 || random.Below(left) < limit - taken) {
      chosen.points.push_back(point);
      chosen.costs.push_back(cost);
    }
    --left;
  }
  return chosen;
}

Eigen::VectorXf RankTargets(std::span<const double> costs) {
  return Standardized(-SharesBelow(costs));
}

Eigen::VectorXf PeakedTargets(std::span<const double> costs) {
  return Standardized(-SharesBelow(costs).sqrt());
}

}  // namespace tunefleet
