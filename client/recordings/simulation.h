#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/recordings/recording.h"
#include "core/search/history.h"
#include "core/search/strategy.h"

namespace tunefleet::client {

// A recording in the place of a device. Its space is the configs that the recording holds.
class RecordedSpace {
 public:
  // Throws Error if no config of the recording ran.
  explicit RecordedSpace(const Recording& recording);

  [[nodiscard]] const std::shared_ptr<const Space>& space() const { return space_; }
  [[nodiscard]] double optimum_ms() const { return optimum_ms_; }

  // Nothing for a config that failed. `point` is in the space.
  [[nodiscard]] std::optional<double> TimeMs(const Point& point) const;

  // The optimum's time over the best among the first `trials` of `tried`; 0 if none of them ran.
  [[nodiscard]] double Score(std::span<const Point> tried, std::size_t trials) const;

  // What a search that tried these configs would pass on to others.
  [[nodiscard]] Prior AsPrior(std::span<const Point> tried) const;

 private:
  std::shared_ptr<const Space> space_;
  std::unordered_map<Point, std::optional<double>, PointHash> times_ms_;
  double optimum_ms_ = kFailedCost;
};

struct Simulation {
  std::string strategy = "auto";
  Values options = {};
  std::uint64_t seed = 0;
  std::size_t max_trials = 200;
  std::size_t batch = 1;  // This many are kept pending, and a random one finishes next.
  std::vector<Prior> priors = {};
  // If set, the search has two objectives, and this is a config's cost under the second.
  std::function<double(const Point&)> second_cost = {};
};

// Runs a search, and returns its configs in the order in which they were asked for. The strategy
// learns a time only when that trial finishes. Throws as MakeStrategy does.
[[nodiscard]] std::vector<Point> Simulate(const RecordedSpace& recorded, Simulation simulation);

// What an `auto` search of `trials` trials on `source` would pass on, for a search seeded `seed`.
[[nodiscard]] Prior SimulatePrior(const RecordedSpace& source, std::size_t trials,
                                  std::uint64_t seed);

// Every trial of a recording as a prior.
[[nodiscard]] Prior WholePrior(const Recording& recording);

}  // namespace tunefleet::client
