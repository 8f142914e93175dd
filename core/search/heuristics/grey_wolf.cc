// Grey wolf optimisation: each wolf takes its values from the pack's three leaders and itself. A
// config that was tried is taboo, so a pack that has gathered searches the ground around it.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class WolfPack final : public Population {
 public:
  WolfPack(const SearchContext& search, const Options& options)
      : Population(search, options.Count("pack_size"), options.Count("maxiter")),
        shake_rate_(options.Number("shake_rate")),
        jump_rate_(options.Number("jump_rate")),
        start_temperature_(options.Number("t0")),
        cooling_(options.Number("t_decay")),
        end_temperature_(options.Number("t_min")) {}

 private:
  static constexpr std::size_t kPackLeaders = 3;

  Point Step(std::size_t member) override {
    Random& random = search().random;
    const Point& own = members()[member].point;
    const std::vector<Outcome> leaders = PackLeaders();
    Point point = own;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      const std::size_t followed = random.Below(leaders.size() + 1);
      if (followed < leaders.size()) point[axis] = leaders[followed].point[axis];
    }
    point = Repair(search(), std::move(point), own);
    if (random.Uniform() < shake_rate_) {
      const bool jumps = random.Uniform() < jump_rate_;
      point = Wander(search(), std::move(point), jumps ? own.size() : 1);
    }
    return search().history.Contains(point) ? Wander(search(), std::move(point), 1) : point;
  }

  // A leader moves only to a better config, and no two wolves share one.
  void Land(std::size_t member, const Outcome& outcome) override {
    if (std::ranges::count(members(), outcome.point, &Outcome::point) > 0) return;
    Outcome& wolf = members()[member];
    const bool leads = wolf.cost <= PackLeaders().back().cost;
    const double temperature =
        std::max(end_temperature_, start_temperature_ * std::exp(-cooling_ * Progress(search())));
    if (leads ? outcome.cost <= wolf.cost
              : Accepts(wolf.cost, outcome.cost, temperature, search().random)) {
      wolf = outcome;
    }
  }

  std::vector<Outcome> PackLeaders() {
    std::vector<Outcome> leaders(std::min(kPackLeaders, members().size()));
    std::ranges::partial_sort_copy(members(), leaders, {}, &Outcome::cost, &Outcome::cost);
    return leaders;
  }

  double shake_rate_;
  double jump_rate_;
  double start_temperature_;
  double cooling_;
  double end_temperature_;
};

}  // namespace

StrategyKind GreyWolfKind() {
  return {
      .name = "adaptive_tabu_greywolf",
      .aliases = {"grey_wolf"},
      .options = {CountOption("pack_size", 16, 1, 10000),
                  CountOption("maxiter", 100, 1, kMaxRounds), NumberOption("shake_rate", 0.2, 0, 1),
                  NumberOption("jump_rate", 0.15, 0, 1), NumberOption("t0", 1, 1e-12, 1e6),
                  NumberOption("t_decay", 5, 0, 1000), NumberOption("t_min", 1e-4, 1e-12, 1e6)},
      .make = MakeProposer<WolfPack>};
}

}  // namespace tunefleet
