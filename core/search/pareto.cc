#include "core/search/pareto.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tunefleet {

std::vector<std::size_t> ParetoFront(std::span<const CostPair> costs) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < costs.size(); ++index) {
    if (std::isfinite(costs[index].first) && std::isfinite(costs[index].second)) {
      order.push_back(index);
    }
  }
  std::ranges::stable_sort(order, {}, [costs](std::size_t index) {
    return std::pair(costs[index].first, costs[index].second);
  });
  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    if (front.empty() || costs[index].second < costs[front.back()].second) front.push_back(index);
  }
  return front;
}

double Hypervolume(std::span<const CostPair> costs, CostPair reference) {
  double area = 0;
  for (const std::size_t index : ParetoFront(costs)) {
    const auto [first, second] = costs[index];
    if (first >= reference.first || second >= reference.second) continue;
    area += (reference.first - first) * (reference.second - second);
    reference.second = second;
  }
  return area;
}

}  // namespace tunefleet
