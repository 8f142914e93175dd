#include "core/search/model/targets.h"

#include <algorithm>
#include <cmath>

#include "core/search/pareto.h"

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

std::vector<double> DistancesFromFront(std::span<const double> firsts,
                                       std::span<const double> seconds) {
  // Decides between configs that are equally far, of which there are many among ranks.
  constexpr double kWeightOfRanks = 0.01;

  const Eigen::ArrayXf first_ranks = SharesBelow(firsts);
  const Eigen::ArrayXf second_ranks = SharesBelow(seconds);
  std::vector<CostPair> ranks(firsts.size(), {kFailedCost, kFailedCost});
  for (Eigen::Index row = 0; row < std::ssize(ranks); ++row) {
    if (firsts[row] == kFailedCost || seconds[row] == kFailedCost) continue;
    ranks[row] = {first_ranks[row], second_ranks[row]};
  }
  // Whatever beats a config by most is on the front, unless the config is there itself.
  std::vector<double> distances(ranks.size(), -1);
  const auto compare = [&](std::size_t row, std::size_t rival) {
    distances[row] = std::max(distances[row], std::min(ranks[row].first - ranks[rival].first,
                                                       ranks[row].second - ranks[rival].second));
  };
  for (const std::size_t leader : ParetoFront(ranks)) {
    for (std::size_t other = 0; other < ranks.size(); ++other) {
      if (other == leader) continue;
      compare(other, leader);
      compare(leader, other);
    }
  }
  for (std::size_t row = 0; row < ranks.size(); ++row) {
    distances[row] += kWeightOfRanks * (ranks[row].first + ranks[row].second);
  }
  return distances;
}

std::vector<Outcome> RankedOutcomes(const History& history) {
  std::vector<Outcome> outcomes = history.Leaders(history.finished().size());
  if (!history.has_second_costs()) return outcomes;
  std::vector<double> firsts;
  std::vector<double> seconds;
  for (const auto& [point, cost] : outcomes) {
    firsts.push_back(cost);
    seconds.push_back(history.SecondCostOf(point));
  }
  const std::vector<double> distances = DistancesFromFront(firsts, seconds);
  for (std::size_t row = 0; row < outcomes.size(); ++row) outcomes[row].cost = distances[row];
  std::ranges::stable_sort(outcomes, {}, &Outcome::cost);
  return outcomes;
}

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
