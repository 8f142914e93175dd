#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace tunefleet {

// A config's costs under two objectives. Lower is better in each, and either may be negative.
struct CostPair {
  double first = 0;
  double second = 0;

  friend bool operator==(const CostPair&, const CostPair&) = default;
};

// The indexes of the pairs that no other matches in one cost and beats in the other, by rising
// first cost and so by falling second. Of equal pairs, the earliest stands for all. A pair with a
// cost that is not finite is left out.
[[nodiscard]] std::vector<std::size_t> ParetoFront(std::span<const CostPair> costs);

// The area that some pair beats in both costs, and that itself beats `reference` in both.
[[nodiscard]] double Hypervolume(std::span<const CostPair> costs, CostPair reference);

}  // namespace tunefleet
