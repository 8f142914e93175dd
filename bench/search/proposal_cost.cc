#include "bench/search/proposal_cost.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <memory>
#include <vector>

#include "core/search/history.h"
#include "core/search/strategy.h"

namespace tunefleet::bench {
namespace {

double CpuMs() { return 1000 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double BowlCost(const Point& point) {
  double cost = 1 + Random(PointHash()(point)).Uniform();
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    cost += std::pow(point[axis] - static_cast<double>((3 * axis + 2) % 10), 2) / 10;
  }
  return cost;
}

std::shared_ptr<const Space> BowlSpace(const BowlSearch& search) {
  SpaceSpec spec;
  for (std::size_t axis = 0; axis < search.parameters; ++axis) {
    Parameter& parameter = spec.parameters.emplace_back();
    parameter.name = fmt::format("p{}", axis);
    for (std::int64_t value = 1; value <= 10; ++value) parameter.values.emplace_back(value);
    if (search.paired && axis > 0) {
      spec.constraints.push_back(fmt::format("p{} * p{} <= 64", axis - 1, axis));
    }
  }
  return std::make_shared<const Space>(spec);
}

std::vector<Prior> BowlPriors(const BowlSearch& search) {
  const auto space = BowlSpace(search);
  Random random(1);
  std::vector<Prior> priors(search.priors);
  for (Prior& prior : priors) {
    while (prior.trials.size() < 200) {
      const Point point = space->Sample(random);
      prior.trials.push_back({space->ConfigOf(point), BowlCost(point)});
    }
  }
  return priors;
}

}  // namespace

ProposalCost MeasureProposals(const BowlSearch& search) {
  const std::size_t trials = search.trials;
  StrategySetup setup{.space = nullptr, .budget = trials, .priors = BowlPriors(search)};

  ProposalCost cost;
  const double opened_ms = CpuMs();
  setup.space = BowlSpace(search);
  const auto strategy = MakeStrategy("auto", setup);
  std::vector<Point> tried;
  while (tried.size() < trials) {
    const double start_ms = CpuMs();
    const std::optional<Point> point = strategy->Ask();
    if (!point) break;
    strategy->Tell(*point, BowlCost(*point));
    const double elapsed_ms = CpuMs() - start_ms;
    cost.mean_ms += elapsed_ms / static_cast<double>(trials);
    cost.slowest_ms = std::max(cost.slowest_ms, elapsed_ms);
    if (tried.empty()) cost.start_ms = CpuMs() - opened_ms;
    tried.push_back(*point);
  }

  const double start_ms = CpuMs();
  const auto successor = MakeStrategy("auto", setup);
  for (const Point& point : tried) successor->Tell(point, BowlCost(point));
  std::ignore = successor->Ask();
  cost.takeover_ms = CpuMs() - start_ms;

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  cost.peak_mb = static_cast<double>(usage.ru_maxrss) / 1024;
  return cost;
}

}  // namespace tunefleet::bench
