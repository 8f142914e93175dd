#include "core/search/neighbors.h"

#include <algorithm>
#include <iterator>

namespace tunefleet {

std::vector<Point> NeighborsAlong(const Space& space, const Point& point, std::size_t parameter,
                                  Reach reach, Random& random) {
  constexpr std::int64_t kShortList = 48;
  constexpr std::int64_t kNearValues = 8;
  constexpr int kSampledValues = 16;

  const auto count = std::ssize(space.parameters()[parameter].values);
  const std::int64_t origin = point[parameter];
  const bool sampled = reach == Reach::kAnyValue && count > kShortList;
  const std::int64_t radius = sampled ? kNearValues : kShortList;
  std::vector<Point> neighbors;
  Point other = point;
  const auto add = [&](std::int64_t index) {
    if (index < 0 || index >= count) return false;
    other[parameter] = static_cast<std::uint32_t>(index);
    if (!space.Contains(other)) return false;
    neighbors.push_back(other);
    return true;
  };
  for (const int side : {-1, 1}) {
    for (std::int64_t step = 1; step <= std::min(radius, count); ++step) {
      if (add(origin + side * step) && reach == Reach::kAdjacent) break;
    }
  }
  for (int stratum = 0; sampled && stratum < kSampledValues; ++stratum) {
    const std::int64_t first = count * stratum / kSampledValues;
    const std::int64_t last = count * (stratum + 1) / kSampledValues;
    const auto index = first + static_cast<std::int64_t>(random.Below(last - first));
    if (std::abs(index - origin) > radius) add(index);
  }
  return neighbors;
}

std::vector<Point> Neighbors(const Space& space, const Point& point, Reach reach, Random& random) {
  std::vector<Point> neighbors;
  for (std::size_t parameter = 0; parameter < point.size(); ++parameter) {
    std::ranges::move(NeighborsAlong(space, point, parameter, reach, random),
                      std::back_inserter(neighbors));
  }
  return neighbors;
}

}  // namespace tunefleet
