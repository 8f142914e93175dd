#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/search/history.h"

namespace tunefleet {

// Outcomes, column by column.
struct TrainingSet {
  std::vector<Point> points;
  std::vector<double> costs;
};

// Two costs of each config as one: by how much its ranks would have to improve, in both objectives,
// for no other config to beat it. So it is negative on the Pareto front, and the more so where the
// front has a gap. A config that lacks either cost counts as failed.
[[nodiscard]] std::vector<double> DistancesFromFront(std::span<const double> firsts,
                                                     std::span<const double> seconds);

// All finished configs, best first. With two objectives, each cost is the distance from the front.
[[nodiscard]] std::vector<Outcome> RankedOutcomes(const History& history);

// At most `limit` of the outcomes, which come best first: half the best, and half at random.
[[nodiscard]] TrainingSet BestAndRandom(std::span<const Outcome> ranked, std::size_t limit,
                                        Random& random);

// One or more costs as the model's targets: their ranks,
// standardised, with the highest for the lowest cost. Equal costs share a rank, so failures tie for
// last. Ranks make the model blind to the unit and sign of the objective, and to the configs that
// are a hundred times too slow.
[[nodiscard]] Eigen::VectorXf RankTargets(std::span<const double> costs);

// The same, but with the best few set far above the rest: for a prior, whose peak is what matters.
[[nodiscard]] Eigen::VectorXf PeakedTargets(std::span<const double> costs);

[[nodiscard]] inline Eigen::VectorXf Centered(const Eigen::VectorXf& values) {
  return values.array() - values.mean();
}

}  // namespace tunefleet
