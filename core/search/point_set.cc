#include "core/search/point_set.h"

#include <limits>
#include <optional>

namespace tunefleet {
namespace {

std::optional<std::uint64_t> CombinationNumber(const Point& point,
                                               const std::vector<std::uint64_t>& value_counts) {
  std::uint64_t number = 0;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (number > (std::numeric_limits<std::uint64_t>::max() - point[axis]) / value_counts[axis]) {
      return std::nullopt;
    }
    number = number * value_counts[axis] + point[axis];
  }
  return number;
}

}  // namespace

PointSet::PointSet(const Space& space) {
  for (const Parameter& parameter : space.parameters()) {
    value_counts_.push_back(parameter.values.size());
  }
}

bool PointSet::Insert(const Point& point) {
  bool added = false;
  if (const std::optional<std::uint64_t> number = CombinationNumber(point, value_counts_)) {
    std::uint64_t& word = words_[*number / 64];
    const std::uint64_t bit = std::uint64_t{1} << (*number % 64);
    added = (word & bit) == 0;
    word |= bit;
  } else {
    added = unnumbered_.insert(point).second;
  }
  if (added) ++size_;
  return added;
}

bool PointSet::Contains(const Point& point) const {
  const std::optional<std::uint64_t> number = CombinationNumber(point, value_counts_);
  if (!number) return unnumbered_.contains(point);
  const auto word = words_.find(*number / 64);
  return word != words_.end() && (word->second >> (*number % 64) & 1) != 0;
}

}  // namespace tunefleet
