// Basin hopping: a Metropolis walk over local minima, with a random hop and a descent as its step.
// Dual annealing is the same walk with heavy-tailed hops, which shrink as it cools.

#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "core/search/heuristics/descents.h"
#include "core/search/heuristics/moves.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class BasinHopping : public Descents {
 public:
  BasinHopping(const SearchContext& search, const Options& options)
      : Descents(search, ReadDescentRules(options)),
        temperature_(options.Number("T")),
        step_size_(options.Number("stepsize")) {}

 private:
  // The share of the temperature that is left, and one axis's hop in step sizes.
  [[nodiscard]] virtual double Heat() const { return 1; }
  [[nodiscard]] virtual double Hop() const { return 2 * search().random.Uniform() - 1; }

  Point Restart() final {
    if (!basin_) return Descents::Restart();
    Position position = PositionOf(search().space, basin_->point);
    for (double& place : position) place += step_size_ * Hop();
    return Snap(search(), position, basin_->point);
  }

  void Reached(const Outcome& minimum) final {
    if (!basin_ || Accepts(basin_->cost, minimum.cost, temperature_ * Heat(), search().random)) {
      basin_ = minimum;
    }
  }

  double temperature_;
  double step_size_;
  std::optional<Outcome> basin_;
};

class DualAnnealing final : public BasinHopping {
 public:
  using BasinHopping::BasinHopping;

 private:
  [[nodiscard]] double Heat() const override { return std::pow(0.2, Progress(search())); }

  [[nodiscard]] double Hop() const override {
    return Heat() * std::tan(std::numbers::pi * (search().random.Uniform() - 0.5));
  }
};

std::vector<OptionSpec> HoppingOptions() {
  std::vector<OptionSpec> options = DescentOptions({.reach = Reach::kAdjacent});
  options.push_back(NumberOption("T", 0.1, 1e-12, 1e6));
  options.push_back(NumberOption("stepsize", 0.5, 0, 10));
  return options;
}

}  // namespace

StrategyKind BasinHoppingKind() {
  return {.name = "basinhopping",
          .aliases = {"basin_hopping"},
          .options = HoppingOptions(),
          .make = MakeProposer<BasinHopping>};
}

StrategyKind DualAnnealingKind() {
  return {
      .name = "dual_annealing", .options = HoppingOptions(), .make = MakeProposer<DualAnnealing>};
}

}  // namespace tunefleet
