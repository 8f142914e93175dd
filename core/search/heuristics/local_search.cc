// Multi-start local search, and the local minimiser, which is the same with short steps.

#include "core/search/heuristics/descents.h"
#include "core/search/kinds.h"

namespace tunefleet {
namespace {

class MultiStart final : public Descents {
 public:
  MultiStart(const SearchContext& search, const Options& options)
      : Descents(search, ReadDescentRules(options)) {}
};

}  // namespace

StrategyKind MultiStartKind() {
  return {.name = "mls",
          .aliases = {"multi_start_local_search", "local_search"},
          .options = DescentOptions({.greedy = false}),
          .make = MakeProposer<MultiStart>};
}

StrategyKind GreedyMultiStartKind() {
  return {.name = "greedy_mls", .options = DescentOptions({}), .make = MakeProposer<MultiStart>};
}

StrategyKind OrderedMultiStartKind() {
  return {.name = "ordered_greedy_mls",
          .options = DescentOptions({.shuffled = false}),
          .make = MakeProposer<MultiStart>};
}

StrategyKind MinimizeKind() {
  return {.name = "minimize",
          .aliases = {"minimise"},
          .options = DescentOptions({.reach = Reach::kAdjacent}),
          .make = MakeProposer<MultiStart>};
}

}  // namespace tunefleet
