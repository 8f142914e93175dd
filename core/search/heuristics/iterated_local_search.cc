// Iterated local search: each descent starts a short random walk away from the best minimum.

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/search/heuristics/descents.h"
#include "core/search/heuristics/moves.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class IteratedLocalSearch final : public Descents {
 public:
  IteratedLocalSearch(const SearchContext& search, const Options& options)
      : Descents(search, ReadDescentRules(options)),
        walk_share_(options.Number("random_walk")),
        patience_(options.Count("no_improvement")) {}

 private:
  Point Restart() override {
    if (!home_) return Descents::Restart();
    const double steps = std::ceil(walk_share_ * static_cast<double>(home_->point.size()));
    return Wander(search(), home_->point,
                  std::max<std::size_t>(2, static_cast<std::size_t>(steps)));
  }

  void Reached(const Outcome& minimum) override {
    const std::size_t trials = search().history.finished().size();
    if (!home_ || minimum.cost < home_->cost) {
      home_ = minimum;
      improved_at_ = trials;
    } else if (trials - improved_at_ > patience_) {
      home_.reset();
    }
  }

  double walk_share_;
  std::size_t patience_;
  std::optional<Outcome> home_;
  std::size_t improved_at_ = 0;
};

}  // namespace

StrategyKind IteratedLocalSearchKind() {
  std::vector<OptionSpec> options = DescentOptions({});
  options.push_back(NumberOption("random_walk", 0.3, 0, 1));
  options.push_back(CountOption("no_improvement", 50, 1, 1000000000));
  return {.name = "greedy_ils",
          .aliases = {"iterated_local_search"},
          .options = options,
          .make = MakeProposer<IteratedLocalSearch>};
}

}  // namespace tunefleet
