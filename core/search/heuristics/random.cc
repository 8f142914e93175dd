// Configs in a random order. Brute force is shuffled too, so that stopping it early leaves a fair
// sample, and so that a device that drifts favours no part of the space.

#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class Chance final : public Proposer {
 public:
  Chance(const SearchContext& /*context*/, const Options& /*options*/) {}

  std::optional<Point> Propose() override { return std::nullopt; }
};

}  // namespace

StrategyKind BruteForceKind() {
  return {.name = "brute_force", .aliases = {"exhaustive"}, .make = MakeProposer<Chance>};
}

StrategyKind RandomKind() {
  return {.name = "random", .aliases = {"random_sample"}, .make = MakeProposer<Chance>};
}

}  // namespace tunefleet
