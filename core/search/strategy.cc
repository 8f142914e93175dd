#include "core/search/strategy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/suggestion.h"
#include "core/search/history.h"
#include "core/search/kinds.h"
#include "core/search/point_set.h"
#include "core/search/shuffled_space.h"

namespace tunefleet {
namespace {

const std::vector<StrategyKind>& StrategyKinds() {
  static const std::vector<StrategyKind> kKinds = {
      AutoKind(),
      BruteForceKind(),
      RandomKind(),
      GeneticAlgorithmKind(),
      SimulatedAnnealingKind(),
      ParticleSwarmKind(),
      FireflyKind(),
      DifferentialEvolutionKind(),
      BasinHoppingKind(),
      DualAnnealingKind(),
      MultiStartKind(),
      GreedyMultiStartKind(),
      OrderedMultiStartKind(),
      IteratedLocalSearchKind(),
      MinimizeKind(),
      GreyWolfKind(),
      VariableNeighborhoodKind(),
  };
  return kKinds;
}

const StrategyKind& FindStrategyKind(std::string_view name) {
  if (name.empty()) return StrategyKinds().front();
  std::vector<std::string> spellings;
  for (const StrategyKind& kind : StrategyKinds()) {
    if (kind.name == name || std::ranges::count(kind.aliases, name) > 0) return kind;
    spellings.push_back(kind.name);
    spellings.insert(spellings.end(), kind.aliases.begin(), kind.aliases.end());
  }
  std::string advice = DidYouMean(name, spellings);
  if (advice.empty()) advice = fmt::format("; choose from {}", fmt::join(StrategyNames(), ", "));
  throw BadInput(fmt::format(R"(unknown strategy "{}"{})", name, advice), "search.strategy");
}

// For a kind without a proposer. It keeps no results, so its memory stays flat in a long search.
class BlindStrategy final : public Strategy {
 public:
  explicit BlindStrategy(const StrategySetup& setup)
      : space_(*setup.space), shuffled_(space_, Random(setup.seed).Next()), started_(space_) {}

  std::optional<Point> Ask() override {
    if (started_.size() >= space_.size()) return std::nullopt;
    std::optional<Point> point = shuffled_.Next();
    while (point && !started_.Insert(*point)) point = shuffled_.Next();
    return point;
  }

  void Adopt(const Point& point) override {
    if (space_.Contains(point)) started_.Insert(point);
  }

  void Tell(const Point& point, std::optional<double> /*cost*/) override { Adopt(point); }
  void Charge(const Point& /*point*/, double /*compile_ms*/, double /*run_ms*/) override {}
  void TellSecond(const Point& /*point*/, double /*cost*/) override {}

 private:
  Space space_;
  ShuffledSpace shuffled_;
  PointSet started_;
};

// Keeps the promises of Strategy, whatever the proposer does.
class ProposingStrategy final : public Strategy {
 public:
  ProposingStrategy(const StrategyKind& kind, const StrategySetup& setup)
      : space_(*setup.space),
        random_(setup.seed),
        shuffled_(space_, random_.Next()),
        proposer_(kind.make({space_, history_, random_, std::max<std::uint64_t>(setup.budget, 1)},
                            Options(kind.name, kind.options, setup.options), setup.priors)) {}

  std::optional<Point> Ask() override {
    if (history_.started().size() >= space_.size()) return std::nullopt;
    std::optional<Point> point = proposer_->Propose();
    if (!point) point = shuffled_.Next();
    while (point && history_.Contains(*point)) point = shuffled_.Next();
    if (point) history_.Start(*point);
    return point;
  }

  void Adopt(const Point& point) override {
    if (space_.Contains(point)) history_.Start(point);
  }

  void Tell(const Point& point, std::optional<double> cost) override {
    if (!space_.Contains(point)) return;
    history_.Finish(point, cost && std::isfinite(*cost) ? *cost : kFailedCost);
  }

  void Charge(const Point& point, double compile_ms, double run_ms) override {
    const double effort = compile_ms + kWeightOfRun * run_ms;
    if (std::isfinite(effort) && effort > 0) history_.Charge(point, effort);
  }

  void TellSecond(const Point& point, double cost) override {
    if (std::isfinite(cost) && space_.Contains(point)) history_.SetSecondCost(point, cost);
  }

 private:
  Space space_;
  History history_;
  Random random_;
  ShuffledSpace shuffled_;
  std::unique_ptr<Proposer> proposer_;
};

}  // namespace

std::unique_ptr<Strategy> MakeStrategy(std::string_view name, const StrategySetup& setup) {
  const StrategyKind& kind = FindStrategyKind(name);
  if (kind.make != nullptr) return std::make_unique<ProposingStrategy>(kind, setup);
  ValidateStrategy(name, setup.options);
  return std::make_unique<BlindStrategy>(setup);
}

void ValidateStrategy(std::string_view name, const Values& options) {
  const StrategyKind& kind = FindStrategyKind(name);
  const Options checked(kind.name, kind.options, options);
}

std::string CanonicalStrategyName(std::string_view name) { return FindStrategyKind(name).name; }

bool StrategyUsesPriors(std::string_view name) { return FindStrategyKind(name).uses_priors; }

bool StrategyIsAdaptive(std::string_view name) { return FindStrategyKind(name).make != nullptr; }

std::vector<std::string> StrategyNames() {
  std::vector<std::string> names;
  for (const StrategyKind& kind : StrategyKinds()) names.push_back(kind.name);
  return names;
}

}  // namespace tunefleet
