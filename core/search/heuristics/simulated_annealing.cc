// Simulated annealing: one walker that accepts a worse neighbour less and less often.

#include <algorithm>
#include <cmath>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class SimulatedAnnealing final : public Population {
 public:
  SimulatedAnnealing(const SearchContext& search, const Options& options)
      : Population(search, 1, kMaxRounds),
        start_temperature_(options.Number("T")),
        end_temperature_(options.Number("T_min")),
        cooling_(options.Number("alpha")),
        trials_per_level_(options.Count("maxiter")) {}

 private:
  Point Step(std::size_t member) override { return Wander(search(), members()[member].point, 1); }

  void Land(std::size_t member, const Outcome& outcome) override {
    Outcome& walker = members()[member];
    if (Accepts(walker.cost, outcome.cost, Temperature(), search().random)) walker = outcome;
  }

  // It falls by `alpha` at each level, or faster if the budget would end it above `T_min`.
  [[nodiscard]] double Temperature() const {
    const std::size_t level = search().history.started().size() / trials_per_level_;
    const double by_level = std::pow(cooling_, static_cast<double>(level));
    const double by_budget = std::pow(end_temperature_ / start_temperature_, Progress(search()));
    return std::max(end_temperature_, start_temperature_ * std::min(by_level, by_budget));
  }

  double start_temperature_;
  double end_temperature_;
  double cooling_;
  std::size_t trials_per_level_;
};

}  // namespace

StrategyKind SimulatedAnnealingKind() {
  return {.name = "simulated_annealing",
          .aliases = {"annealing", "sa"},
          .options = {NumberOption("T", 0.2, 1e-12, 1e6), NumberOption("T_min", 0.02, 1e-12, 1e6),
                      NumberOption("alpha", 1, 0, 1), CountOption("maxiter", 1, 1, kMaxRounds)},
          .make = MakeProposer<SimulatedAnnealing>};
}

}  // namespace tunefleet
