// Differential evolution: a member is crossed with a base plus the differences of random members.

#include <string>
#include <vector>

#include "core/search/heuristics/moves.h"
#include "core/search/heuristics/population.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

std::size_t EvolutionSize(const Space& space, const Options& options) {
  const bool scaled = options.Flag("popsize_times_dimensions") && !space.parameters().empty();
  return options.Count("popsize") * (scaled ? space.parameters().size() : 1);
}

class DifferentialEvolution final : public Population {
 public:
  DifferentialEvolution(const SearchContext& search, const Options& options)
      : Population(search, EvolutionSize(search.space, options), options.Count("maxiter")),
        method_(options.Choice("method")),
        weight_(options.Number("F")),
        crossover_rate_(options.Number("CR")) {}

 private:
  Point Step(std::size_t member) override {
    Random& random = search().random;
    const Point& parent = members()[member].point;
    const Position donor = Donor(parent);
    Position child = PositionOf(search().space, parent);
    // One gene always crosses. "bin" tosses for each of the others; "exp" stops at the first miss.
    const std::size_t first = random.Below(child.size());
    for (std::size_t step = 0; step < child.size(); ++step) {
      const std::size_t gene = (first + step) % child.size();
      if (step == 0 || random.Uniform() < crossover_rate_) {
        child[gene] = donor[gene];
      } else if (method_.ends_with("exp")) {
        break;
      }
    }
    return Snap(search(), child, parent);
  }

  // The method's name gives the base, and how many differences are added to it.
  Position Donor(const Point& parent) {
    const Point& best = members()[BestMember()].point;
    const Point* base = method_.starts_with("best") ? &best : &parent;
    if (method_.starts_with("rand")) base = &AnyMember().point;
    Position donor = PositionOf(search().space, *base);
    if (method_.find("tobest") != std::string::npos) AddDifference(donor, best, *base);
    for (int left = method_.find('2') == std::string::npos ? 1 : 2; left > 0; --left) {
      const Point& to = AnyMember().point;
      AddDifference(donor, to, AnyMember().point);
    }
    return donor;
  }

  void AddDifference(Position& donor, const Point& to, const Point& from) const {
    const Position head = PositionOf(search().space, to);
    const Position tail = PositionOf(search().space, from);
    for (std::size_t axis = 0; axis < donor.size(); ++axis) {
      donor[axis] += weight_ * (head[axis] - tail[axis]);
    }
  }

  std::string method_;
  double weight_;
  double crossover_rate_;
};

}  // namespace

StrategyKind DifferentialEvolutionKind() {
  std::vector<std::string> methods;
  for (const std::string base :
       {"best1", "rand1", "best2", "rand2", "currenttobest1", "randtobest1"}) {
    methods.insert(methods.end(), {base + "bin", base + "exp"});
  }
  return {.name = "diff_evo",
          .aliases = {"differential_evolution"},
          .options = {CountOption("popsize", 20, 2, 10000),
                      FlagOption("popsize_times_dimensions", false),
                      CountOption("maxiter", 100, 1, kMaxRounds), NumberOption("F", 0.7, 0, 2),
                      NumberOption("CR", 0.7, 0, 1), ChoiceOption("method", methods)},
          .make = MakeProposer<DifferentialEvolution>};
}

}  // namespace tunefleet
