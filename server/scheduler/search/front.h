#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/search/pareto.h"

// Keeping a Pareto front within bounds. Costs are positive, and results are indexes into them.
namespace tunefleet::server {

// The front, by rising first cost. If it has more than `most`, which is at least 2, those that add
// least to it are left out, and never its ends.
[[nodiscard]] std::vector<std::size_t> ThinnedFront(std::span<const CostPair> costs,
                                                    std::size_t most);

// The pair to give up first: of those that would be the last to reach the front as others fail, the
// one that adds least. `costs` is not empty.
[[nodiscard]] std::size_t LeastNeeded(std::span<const CostPair> costs);

}  // namespace tunefleet::server
