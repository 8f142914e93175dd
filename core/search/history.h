#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/space/space.h"

namespace tunefleet {

// The cost of a config that failed: worse than any that ran.
inline constexpr double kFailedCost = std::numeric_limits<double>::infinity();

// What a millisecond of a config's run costs the fleet, beside one of its compilation. Several
// configs compile at once, but they run one at a time, and several times each.
inline constexpr double kWeightOfRun = 16;

struct PointHash {
  std::size_t operator()(const Point& point) const;
};

struct Outcome {
  Point point;
  double cost = kFailedCost;
};

// The configs that a search has started or finished.
class History {
 public:
  // Each does nothing if the config has come that far already.
  void Start(const Point& point);
  void Finish(const Point& point, double cost);

  // How much of the fleet's time a config's trial takes, in any one unit. It is positive.
  void Charge(const Point& point, double effort) { efforts_.emplace(point, effort); }
  [[nodiscard]] std::optional<double> EffortOf(const Point& point) const;

  // A config's cost under a second objective. Setting does nothing once the config is finished.
  void SetSecondCost(const Point& point, double cost);
  [[nodiscard]] double SecondCostOf(const Point& point) const;  // kFailedCost if it has none.
  [[nodiscard]] bool has_second_costs() const { return !second_costs_.empty(); }

  // True if the config is pending or finished.
  [[nodiscard]] bool Contains(const Point& point) const { return costs_.contains(point); }

  // Nothing unless the config is finished.
  [[nodiscard]] std::optional<double> CostOf(const Point& point) const;

  // Pending and finished configs, in the order in which they were first heard of.
  [[nodiscard]] const std::vector<Point>& started() const { return started_; }

  // In the order in which they finished.
  [[nodiscard]] const std::vector<Outcome>& finished() const { return finished_; }

  // The `count` best finished configs, or all if there are fewer; best first, and earlier first.
  [[nodiscard]] std::vector<Outcome> Leaders(std::size_t count) const;

 private:
  std::unordered_map<Point, std::optional<double>, PointHash> costs_;
  std::unordered_map<Point, double, PointHash> efforts_;
  std::unordered_map<Point, double, PointHash> second_costs_;
  std::vector<Point> started_;
  std::vector<Outcome> finished_;
  std::vector<std::size_t> ranking_;  // Indexes into `finished_`, best first.
};

}  // namespace tunefleet
