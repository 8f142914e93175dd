#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/space/space.h"

namespace tunefleet {

// Chooses which configs to try. It does not count trials or time: the caller stops asking. The same
// setup and the same calls give the same answers. Not thread-safe.
//
// To continue another's search, make a new strategy with the same setup, Tell it the finished
// trials in order and Adopt the pending ones. Both are cheap: the thinking is done in Ask.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // A config of the space that was never asked, adopted or told; it is pending from now on. Nothing
  // only when the whole space is tried or pending. Any number may be pending.
  [[nodiscard]] virtual std::optional<Point> Ask() = 0;

  // Makes a config pending that this strategy did not propose, such as the baseline. Does nothing
  // if the config is pending, finished, or outside the space.
  virtual void Adopt(const Point& point) = 0;

  // Gives a config's result, in any order, asked for or not. A lower cost is better, and it may be
  // negative; nothing, or a cost that is not finite, is a failure. Does nothing if the config is
  // finished already or outside the space.
  virtual void Tell(const Point& point, std::optional<double> cost) = 0;

  // Says, before Tell, how long a config took to compile and to run once. A strategy may then
  // prefer, of configs that promise alike, those that are quick to try. Optional.
  virtual void Charge(const Point& point, double compile_ms, double run_ms) = 0;

  // For a search with two objectives: gives, before Tell, the config's cost under the second.
  // `auto` then searches for the Pareto front; the other strategies go by Tell's cost alone. A
  // config that has no finite second cost, while others have one, is not part of the front.
  virtual void TellSecond(const Point& point, double cost) = 0;
};

struct PriorTrial {
  Values config;
  std::optional<double> cost;  // As for Strategy::Tell.
};

// The trials of one related search: another device, toolkit, workload or version of the kernel.
// Its space may have other values, and more or fewer parameters. Only the order of its costs
// counts.
struct Prior {
  std::vector<PriorTrial> trials;
};

// Priors after this many are not read, so put the most relevant first.
inline constexpr std::size_t kMaxPriors = 8;

struct StrategySetup {
  std::shared_ptr<const Space> space;
  std::uint64_t seed = 0;
  // How many trials the caller expects to make. It sets the pace of cooling and is not a limit.
  std::uint64_t budget = 200;
  Values options = {};
  std::vector<Prior> priors = {};
};

// In all of these, an empty name stands for "auto", and other tuners' spellings are accepted. An
// unknown name throws Error with the field "search.strategy".

// Throws as ValidateStrategy does.
[[nodiscard]] std::unique_ptr<Strategy> MakeStrategy(std::string_view name,
                                                     const StrategySetup& setup);

// Throws Error with the field "search.options.NAME" for an option that the strategy does not have,
// or a value that it does not take.
void ValidateStrategy(std::string_view name, const Values& options);

// "auto" for "bayes_opt", "genetic_algorithm" for "genetic".
[[nodiscard]] std::string CanonicalStrategyName(std::string_view name);

// False if the strategy ignores StrategySetup::priors, so that there is no need to load any.
[[nodiscard]] bool StrategyUsesPriors(std::string_view name);

// False if the strategy's choices do not depend on any result.
[[nodiscard]] bool StrategyIsAdaptive(std::string_view name);

// The canonical names, "auto" first.
[[nodiscard]] std::vector<std::string> StrategyNames();

}  // namespace tunefleet
