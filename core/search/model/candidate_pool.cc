#include "core/search/model/candidate_pool.h"

#include <cstdint>
#include <utility>

namespace tunefleet {
namespace {

std::vector<Point> AllUntried(const SearchContext& search) {
  std::vector<Point> pool;
  for (std::uint64_t rank = 0; rank < search.space.size(); ++rank) {
    Point point = search.space.At(rank);
    if (!search.history.Contains(point)) pool.push_back(std::move(point));
  }
  search.random.Shuffle(pool);
  return pool;
}

}  // namespace

Point DrawRegular(const SearchContext& search, const Encoding& encoding) {
  Point point = search.space.Sample(search.random);
  for (int draws = 1; draws < 4 && encoding.Irregularity(point) > 0; ++draws) {
    Point other = search.space.Sample(search.random);
    if (encoding.Irregularity(other) < encoding.Irregularity(point)) point = std::move(other);
  }
  return point;
}

std::vector<Point> DrawCandidates(const SearchContext& search, const Encoding& encoding,
                                  std::size_t size) {
  if (search.space.size() <= size + search.history.started().size()) return AllUntried(search);
  std::vector<Point> pool;
  pool.reserve(size);
  for (std::size_t drawn = 0; drawn < size; ++drawn) {
    pool.push_back(drawn % 2 == 0 ? search.space.Sample(search.random)
                                  : DrawRegular(search, encoding));
  }
  return pool;
}

}  // namespace tunefleet
