// The firefly algorithm: each firefly drifts towards a brighter one, the more so the nearer it is.

#include <cmath>
#include <vector>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class Fireflies final : public Population {
 public:
  Fireflies(const SearchContext& search, const Options& options)
      : Population(search, options.Count("popsize"), options.Count("maxiter")),
        attraction_(options.Number("B0")),
        absorption_(options.Number("gamma")),
        jitter_(options.Number("alpha")) {}

 private:
  Point Step(std::size_t member) override {
    const Outcome& firefly = members()[member];
    Position position = PositionOf(search().space, firefly.point);
    const Position light = PositionOf(search().space, Brighter(firefly).point);
    double squared_distance = 0;
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      squared_distance += std::pow(light[axis] - position[axis], 2);
    }
    const double pull = attraction_ * std::exp(-absorption_ * squared_distance);
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      position[axis] += pull * (light[axis] - position[axis]) + jitter_ * search().random.Normal();
    }
    return Snap(search(), position, firefly.point);
  }

  // A random one of those with a lower cost; the brightest has only itself.
  const Outcome& Brighter(const Outcome& firefly) {
    std::vector<const Outcome*> brighter;
    for (const Outcome& other : members()) {
      if (other.cost < firefly.cost) brighter.push_back(&other);
    }
    return brighter.empty() ? firefly : *brighter[search().random.Below(brighter.size())];
  }

  double attraction_;
  double absorption_;
  double jitter_;
};

}  // namespace

StrategyKind FireflyKind() {
  return {.name = "firefly_algorithm",
          .aliases = {"firefly"},
          .options = {CountOption("popsize", 12, 1, 10000),
                      CountOption("maxiter", 100, 1, kMaxRounds), NumberOption("B0", 1, 0, 10),
                      NumberOption("gamma", 0.2, 0, 1000), NumberOption("alpha", 0.25, 0, 10)},
          .make = MakeProposer<Fireflies>};
}

}  // namespace tunefleet
