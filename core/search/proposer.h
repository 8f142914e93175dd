#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/search/history.h"
#include "core/search/options.h"
#include "core/search/strategy.h"
#include "core/space/space.h"

namespace tunefleet {

// What a proposer works with. All of it outlives the proposer.
struct SearchContext {
  const Space& space;
  const History& history;
  Random& random;
  std::uint64_t budget;
};

// The idea behind a strategy, without the bookkeeping. The Strategy around it keeps the history,
// and takes a random untried config whenever the proposer has none, so every search ends.
class Proposer {
 public:
  virtual ~Proposer() = default;

  // A config of the space that the history does not contain, or nothing to leave it to chance.
  [[nodiscard]] virtual std::optional<Point> Propose() = 0;

  // These two serve a search that shares its configs with others. Both give nothing unless the
  // proposer has a model to go by.

  // What each of these configs of the space promises, as a share of the most that any does.
  [[nodiscard]] virtual std::vector<float> Rate(std::span<const Point> /*points*/) { return {}; }
  // The untried configs that promise most, best first.
  [[nodiscard]] virtual std::vector<Point> Favorites(std::size_t /*count*/) { return {}; }
};

// A row of the table of strategies.
struct StrategyKind {
  std::string name;
  std::vector<std::string> aliases = {};
  std::vector<OptionSpec> options = {};
  bool uses_priors = false;
  // Null leaves every config to chance.
  std::unique_ptr<Proposer> (*make)(const SearchContext&, const Options&,
                                    std::span<const Prior>) = nullptr;
};

// StrategyKind::make for a proposer that takes no priors.
template <typename Concrete>
std::unique_ptr<Proposer> MakeProposer(const SearchContext& context, const Options& options,
                                       std::span<const Prior> /*priors*/) {
  return std::make_unique<Concrete>(context, options);
}

}  // namespace tunefleet
