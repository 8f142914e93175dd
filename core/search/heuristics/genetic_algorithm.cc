// A steady-state genetic algorithm: two tournament winners have a child, which replaces the worst.

#include <algorithm>
#include <string>
#include <utility>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class GeneticAlgorithm final : public Population {
 public:
  GeneticAlgorithm(const SearchContext& search, const Options& options)
      : Population(search, options.Count("popsize"), options.Count("maxiter")),
        method_(options.Choice("method")),
        mutation_chance_(options.Count("mutation_chance")) {}

 private:
  Point Step(std::size_t /*member*/) override {
    const Point& mother = Tournament();
    const Point& father = Tournament();
    Point child = Repair(search(), Cross(mother, father), mother);
    const bool mutates = search().random.Below(mutation_chance_) == 0;
    return Wander(search(), std::move(child), mutates ? 1 : 0);
  }

  void Land(std::size_t /*member*/, const Outcome& child) override {
    if (std::ranges::count(members(), child.point, &Outcome::point) > 0) return;
    Population::Land(WorstMember(), child);
  }

  const Point& Tournament() {
    const Outcome& first = AnyMember();
    const Outcome& second = AnyMember();
    return first.cost <= second.cost ? first.point : second.point;
  }

  Point Cross(Point child, const Point& father) {
    Random& random = search().random;
    const bool uniform = method_ == "uniform";
    const bool disruptive = method_ == "disruptive_uniform";
    std::size_t begin = random.Below(child.size());
    std::size_t end = method_ == "two_point" ? random.Below(child.size() + 1) : child.size();
    if (begin > end) std::swap(begin, end);
    bool alternate = random.Below(2) == 0;
    for (std::size_t gene = 0; gene < child.size(); ++gene) {
      if (child[gene] == father[gene]) continue;
      bool takes = gene >= begin && gene < end;
      if (uniform) takes = random.Below(2) == 0;
      if (disruptive) takes = alternate = !alternate;  // Half of the genes that differ.
      if (takes) child[gene] = father[gene];
    }
    return child;
  }

  std::string method_;
  std::size_t mutation_chance_;
};

}  // namespace

StrategyKind GeneticAlgorithmKind() {
  return {
      .name = "genetic_algorithm",
      .aliases = {"genetic", "ga"},
      .options = {CountOption("popsize", 20, 2, 10000), CountOption("maxiter", 100, 1, kMaxRounds),
                  ChoiceOption("method",
                               {"uniform", "single_point", "two_point", "disruptive_uniform"}),
                  CountOption("mutation_chance", 3, 1, 1000000)},
      .make = MakeProposer<GeneticAlgorithm>};
}

}  // namespace tunefleet
