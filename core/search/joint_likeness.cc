#include "core/search/joint_likeness.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "core/search/model/targets.h"

namespace tunefleet {

float Likeness(const History& one, const History& other) {
  constexpr std::size_t kFewestCompared = 8;
  constexpr std::size_t kLatestRead = 128;
  const std::span all(one.finished());
  std::vector<double> costs;
  std::vector<double> other_costs;
  for (const auto& [point, cost] : all.last(std::min(all.size(), kLatestRead))) {
    if (const std::optional<double> other_cost = other.CostOf(point)) {
      costs.push_back(cost);
      other_costs.push_back(*other_cost);
    }
  }
  if (costs.size() < kFewestCompared) {
    // Searches that have run for long and seldom met are not alike.
    const bool young = std::min(all.size(), other.finished().size()) < 2 * kFewestCompared;
    return young ? kLikenessOfKin : 0;
  }
  // Fisher's transformation makes the error of a correlation normal.
  constexpr float kStandardErrors = 1;
  constexpr float kHighest = 0.999F;
  const auto count = static_cast<float>(costs.size());
  const float correlation = RankTargets(costs).dot(RankTargets(other_costs)) / count;
  return std::tanh(std::atanh(std::clamp(correlation, -kHighest, kHighest)) -
                   kStandardErrors / std::sqrt(count - 3));
}

}  // namespace tunefleet
