#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/search/history.h"
#include "core/space/space.h"

namespace tunefleet {

// A set of a space's configs. Where they lie close together, each takes only a few bits.
class PointSet {
 public:
  explicit PointSet(const Space& space);

  // False if it was there already. `point` is in the space.
  bool Insert(const Point& point);
  [[nodiscard]] bool Contains(const Point& point) const;

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::vector<std::uint64_t> value_counts_;
  std::uint64_t size_ = 0;
  // By a config's number among all combinations of values: a bit for each, 64 to a word.
  std::unordered_map<std::uint64_t, std::uint64_t> words_;
  std::unordered_set<Point, PointHash> unnumbered_;  // Those whose number is beyond 64 bits.
};

}  // namespace tunefleet
