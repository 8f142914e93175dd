#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/random.h"
#include "core/space/space.h"

namespace tunefleet {

enum class Reach : std::uint8_t {
  kAdjacent,  // The next valid value on each side, in the order in which they are listed.
  kAnyValue,  // Every other value; of a long list, the near ones and a sample of the rest.
};

// The configs of the space that differ from `point` in `parameter` alone.
[[nodiscard]] std::vector<Point> NeighborsAlong(const Space& space, const Point& point,
                                                std::size_t parameter, Reach reach, Random& random);

// The configs of the space that differ from `point` in one parameter.
[[nodiscard]] std::vector<Point> Neighbors(const Space& space, const Point& point, Reach reach,
                                           Random& random);

}  // namespace tunefleet
