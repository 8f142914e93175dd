#include "server/scheduler/search/front.h"

#include <cmath>
#include <limits>

namespace tunefleet::server {
namespace {

// The place in `front` of the inner pair that alone beats the least area, on logarithmic scales.
// The last place if there is no inner one.
std::size_t WeakestPlace(std::span<const CostPair> costs, const std::vector<std::size_t>& front) {
  std::size_t weakest = front.size() - 1;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t place = 1; place + 1 < front.size(); ++place) {
    const CostPair& own = costs[front[place]];
    const double area = std::log(costs[front[place + 1]].first / own.first) *
                        std::log(costs[front[place - 1]].second / own.second);
    if (area >= least) continue;
    least = area;
    weakest = place;
  }
  return weakest;
}

}  // namespace

std::vector<std::size_t> ThinnedFront(std::span<const CostPair> costs, std::size_t most) {
  std::vector<std::size_t> front = ParetoFront(costs);
  while (front.size() > most) {
    front.erase(front.begin() + static_cast<std::ptrdiff_t>(WeakestPlace(costs, front)));
  }
  return front;
}

std::size_t LeastNeeded(std::span<const CostPair> costs) {
  std::vector<CostPair> left(costs.begin(), costs.end());
  std::vector<std::size_t> last = {0};
  for (auto layer = ParetoFront(left); !layer.empty(); layer = ParetoFront(left)) {
    for (const std::size_t index : layer) left[index].first = std::nan("");
    last = layer;
  }
  return last[WeakestPlace(costs, last)];
}

}  // namespace tunefleet::server
