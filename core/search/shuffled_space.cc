#include "core/search/shuffled_space.h"

#include <limits>
#include <utility>

namespace tunefleet {

ShuffledSpace::ShuffledSpace(Space space, std::uint64_t seed)
    : space_(std::move(space)), random_(seed) {}

std::optional<Point> ShuffledSpace::Next() {
  const std::uint64_t size = space_.size();
  // Ranks would reach only the first corner of such a space.
  if (size == std::numeric_limits<std::uint64_t>::max()) return space_.Sample(random_);
  if (taken_ == size) return std::nullopt;
  const std::uint64_t place = taken_ + random_.Below(size - taken_);
  const std::uint64_t rank = RankAt(place);
  moved_[place] = RankAt(taken_);
  moved_.erase(taken_++);
  return space_.At(rank);
}

std::uint64_t ShuffledSpace::RankAt(std::uint64_t place) const {
  const auto found = moved_.find(place);
  return found == moved_.end() ? place : found->second;
}

}  // namespace tunefleet
