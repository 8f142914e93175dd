#include "core/search/heuristics/moves.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/search/neighbors.h"

namespace tunefleet {

Position PositionOf(const Space& space, const Point& point) {
  Position position;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const auto count = static_cast<double>(space.parameters()[axis].values.size());
    position.push_back((point[axis] + 0.5) / count);
  }
  return position;
}

Point Snap(const SearchContext& search, const Position& position, const Point& anchor) {
  Point point;
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    const auto count = static_cast<double>(search.space.parameters()[axis].values.size());
    point.push_back(static_cast<std::uint32_t>(std::clamp(position[axis] * count, 0.0, count - 1)));
  }
  return Repair(search, std::move(point), anchor);
}

Point Repair(const SearchContext& search, Point point, const Point& anchor) {
  if (search.space.Contains(point)) return point;
  std::vector<std::size_t> axes(point.size());
  std::iota(axes.begin(), axes.end(), 0);
  search.random.Shuffle(axes);
  for (const std::size_t axis : axes) {
    if (point[axis] == anchor[axis]) continue;
    const auto near = NeighborsAlong(search.space, point, axis, Reach::kAdjacent, search.random);
    if (!near.empty()) return near[search.random.Below(near.size())];
  }
  for (const std::size_t axis : axes) {
    point[axis] = anchor[axis];
    if (search.space.Contains(point)) break;
  }
  return point;
}

Point Wander(const SearchContext& search, Point point, std::size_t steps) {
  std::vector<std::size_t> axes(point.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (std::size_t step = 0; step < steps; ++step) {
    search.random.Shuffle(axes);
    std::vector<Point> near;
    for (auto axis = axes.begin(); axis != axes.end() && near.empty(); ++axis) {
      near = NeighborsAlong(search.space, point, *axis, Reach::kAnyValue, search.random);
    }
    if (near.empty()) return search.space.Sample(search.random);
    point = near[search.random.Below(near.size())];
  }
  return point;
}

bool Accepts(double from_cost, double to_cost, double temperature, Random& random) {
  if (to_cost <= from_cost) return true;
  // A cost of 0 or a failure makes this infinite, which is never accepted.
  const double worsening = (to_cost - from_cost) / std::abs(from_cost);
  return random.Uniform() < std::exp(-worsening / temperature);
}

double Progress(const SearchContext& search) {
  const auto planned = static_cast<double>(std::min(search.budget, search.space.size()));
  return std::min(1.0, static_cast<double>(search.history.started().size()) / planned);
}

}  // namespace tunefleet
