// Variable neighbourhood search: an annealed walker draws a few configs from near and far, and
// tries the one whose nearest finished configs did best.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class VariableNeighborhood final : public Population {
 public:
  VariableNeighborhood(const SearchContext& search, const Options& options)
      : Population(search, 1, options.Count("restart_iter")),
        witnesses_(options.Count("k")),
        pool_size_(options.Count("cand_pool")),
        elite_size_(options.Count("elite_size")),
        start_temperature_(options.Number("temp0")),
        cooling_(options.Number("cooling")) {}

 private:
  Point Step(std::size_t member) override {
    const Point& walker = members()[member].point;
    Outcome best{walker};
    for (std::size_t draw = 0; draw < pool_size_; ++draw) {
      Point point = Draw(walker);
      if (search().history.Contains(point)) continue;
      const double guess = Guess(point);
      if (guess <= best.cost) best = {std::move(point), guess};
    }
    return best.point;
  }

  void Land(std::size_t member, const Outcome& outcome) override {
    const auto trials = static_cast<double>(search().history.finished().size());
    const double temperature = start_temperature_ * std::pow(cooling_, trials);
    Outcome& walker = members()[member];
    if (Accepts(walker.cost, outcome.cost, temperature, search().random)) walker = outcome;
  }

  Point Draw(const Point& walker) {
    const double kind = search().random.Uniform();
    if (kind < 0.4) return Wander(search(), walker, 1);
    if (kind < 0.6) return Wander(search(), walker, 2);
    return kind < 0.8 ? CrossElite() : search().space.Sample(search().random);
  }

  Point CrossElite() {
    Random& random = search().random;
    const std::vector<Outcome> elite = search().history.Leaders(elite_size_);
    const Point& mother = elite[random.Below(elite.size())].point;
    Point child = elite[random.Below(elite.size())].point;
    for (std::size_t axis = 0; axis < child.size(); ++axis) {
      if (random.Below(2) == 0) child[axis] = mother[axis];
    }
    return Repair(search(), std::move(child), mother);
  }

  // The median cost of the recent results that differ from `point` in the fewest parameters.
  [[nodiscard]] double Guess(const Point& point) const {
    constexpr std::size_t kRecent = 512;
    const std::span<const Outcome> finished = search().history.finished();
    std::vector<std::pair<int, double>> near;
    for (const auto& [other, cost] : finished.last(std::min(kRecent, finished.size()))) {
      near.emplace_back(std::inner_product(point.begin(), point.end(), other.begin(), 0,
                                           std::plus(), std::not_equal_to()),
                        cost);
    }
    const std::size_t count = std::min(witnesses_, near.size());
    std::ranges::nth_element(near, near.begin() + static_cast<std::ptrdiff_t>(count) - 1);
    near.resize(count);
    std::ranges::sort(near, {}, &std::pair<int, double>::second);
    return near[count / 2].second;
  }

  std::size_t witnesses_;
  std::size_t pool_size_;
  std::size_t elite_size_;
  double start_temperature_;
  double cooling_;
};

}  // namespace

StrategyKind VariableNeighborhoodKind() {
  return {.name = "hybrid_vndx",
          .aliases = {"variable_neighborhood"},
          .options = {CountOption("k", 5, 1, 512), CountOption("cand_pool", 8, 1, 1000),
                      CountOption("elite_size", 5, 1, 1000),
                      CountOption("restart_iter", 100, 1, kMaxRounds),
                      NumberOption("temp0", 0.2, 1e-12, 1e6), NumberOption("cooling", 0.995, 0, 1)},
          .make = MakeProposer<VariableNeighborhood>};
}

}  // namespace tunefleet
