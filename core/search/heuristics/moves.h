#pragma once

#include <cstddef>
#include <vector>

#include "core/search/history.h"
#include "core/search/proposer.h"

namespace tunefleet {

// Steps that the heuristics share. Each config that they return is in the space.

// A config as a place in the unit cube: each value's place in its list, from 0 to 1.
using Position = std::vector<double>;

[[nodiscard]] Position PositionOf(const Space& space, const Point& point);

// The config at `position`, repaired if it breaks a constraint.
[[nodiscard]] Point Snap(const SearchContext& search, const Position& position,
                         const Point& anchor);

// `point` if it is in the space; else a valid config near it, on the way to `anchor`, which is one.
[[nodiscard]] Point Repair(const SearchContext& search, Point point, const Point& anchor);

// `point` after `steps` changes of one parameter each. Where the constraints allow no such change,
// it jumps to a random config.
[[nodiscard]] Point Wander(const SearchContext& search, Point point, std::size_t steps);

// Metropolis's rule, on the relative change in cost.
[[nodiscard]] bool Accepts(double from_cost, double to_cost, double temperature, Random& random);

// How much of the budget has been started, from 0 to 1.
[[nodiscard]] double Progress(const SearchContext& search);

}  // namespace tunefleet
