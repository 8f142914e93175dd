#include "bench/search/proposal_cost.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <memory>
#include <string>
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

}  // namespace

ProposalCost MeasureProposals(std::size_t parameters, std::size_t trials) {
  SpaceSpec spec;
  for (std::size_t axis = 0; axis < parameters; ++axis) {
    Parameter& parameter = spec.parameters.emplace_back();
    parameter.name = "p" + std::to_string(axis);
    for (std::int64_t value = 1; value <= 10; ++value) parameter.values.emplace_back(value);
  }
  const StrategySetup setup{.space = std::make_shared<const Space>(spec), .budget = trials};

  ProposalCost cost;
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
