#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "core/base/random.h"
#include "core/space/space.h"

namespace tunefleet {

// A space's configs in a random order. Memory grows with the configs taken, not with the space.
class ShuffledSpace {
 public:
  ShuffledSpace(Space space, std::uint64_t seed);

  // Nothing after the last. Only a space with more than 2^64 configs may repeat one.
  [[nodiscard]] std::optional<Point> Next();

 private:
  [[nodiscard]] std::uint64_t RankAt(std::uint64_t place) const;

  Space space_;
  Random random_;
  std::uint64_t taken_ = 0;
  // Fisher-Yates over the ranks, storing only the places that no longer hold their own.
  std::unordered_map<std::uint64_t, std::uint64_t> moved_;
};

}  // namespace tunefleet
