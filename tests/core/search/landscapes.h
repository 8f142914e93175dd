#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/search/history.h"
#include "core/search/strategy.h"

// Small synthetic problems for the tests of the strategies.
namespace tunefleet {

using CostFunction = std::function<std::optional<double>(const Point&)>;

// Parameters p0, p1, ... with the values 1 to their count.
inline std::shared_ptr<const Space> Grid(const std::vector<int>& counts,
                                         std::vector<std::string> constraints = {}) {
  SpaceSpec spec{.constraints = std::move(constraints)};
  for (const int count : counts) {
    Parameter parameter{"p" + std::to_string(spec.parameters.size()), {}};
    for (std::int64_t value = 1; value <= count; ++value) parameter.values.emplace_back(value);
    spec.parameters.push_back(std::move(parameter));
  }
  return std::make_shared<const Space>(spec);
}

// 1 at p0=3, p1=6, p2=9, p3=2, p4=5, ..., which are mostly not powers of two.
inline double Bowl(const Point& point) {
  double cost = 1;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    cost += std::pow(point[axis] - static_cast<double>((3 * axis + 2) % 10), 2) / 10;
  }
  return cost;
}

// Asks up to `trials` times, keeping `batch` pending, of which a random one finishes next.
inline std::vector<Point> Drive(Strategy& strategy, const CostFunction& cost, std::size_t trials,
                                std::size_t batch = 1) {
  Random random(1);
  std::vector<Point> asked;
  std::vector<Point> pending;
  while (asked.size() < trials) {
    const std::optional<Point> point = strategy.Ask();
    if (!point) break;
    asked.push_back(*point);
    pending.push_back(*point);
    if (pending.size() < batch) continue;
    std::swap(pending[random.Below(pending.size())], pending.back());
    strategy.Tell(pending.back(), cost(pending.back()));
    pending.pop_back();
  }
  return asked;
}

inline double LowestInBowl(const std::vector<Point>& points) {
  return Bowl(std::ranges::min(points, {}, Bowl));
}

// The mean over some seeds of the lowest cost that a search of the bowl finds.
inline double MeanLowestInBowl(const std::string& name, StrategySetup setup, std::size_t trials,
                               std::size_t batch = 1) {
  constexpr int kSeeds = 4;
  double mean = 0;
  setup.budget = trials;
  for (setup.seed = 0; setup.seed < kSeeds; ++setup.seed) {
    mean += LowestInBowl(Drive(*MakeStrategy(name, setup), Bowl, trials, batch)) / kSeeds;
  }
  return mean;
}

}  // namespace tunefleet
