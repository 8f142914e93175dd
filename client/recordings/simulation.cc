#include "client/recordings/simulation.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/random.h"

namespace tunefleet::client {

RecordedSpace::RecordedSpace(const Recording& recording) {
  std::vector<Point> points;
  for (const RecordedTrial& trial : recording.trials) {
    points.push_back(trial.point);
    times_ms_.emplace(trial.point, trial.time_ms);
    optimum_ms_ = std::min(optimum_ms_, trial.time_ms.value_or(kFailedCost));
  }
  if (optimum_ms_ == kFailedCost) throw BadInput("the recording has no config with a time");
  space_ = std::make_shared<const Space>(recording.parameters, std::move(points));
}

std::optional<double> RecordedSpace::TimeMs(const Point& point) const {
  return times_ms_.at(point);
}

double RecordedSpace::Score(std::span<const Point> tried, std::size_t trials) const {
  double best_ms = kFailedCost;
  for (const Point& point : tried.first(std::min(trials, tried.size()))) {
    best_ms = std::min(best_ms, TimeMs(point).value_or(kFailedCost));
  }
  return optimum_ms_ / best_ms;
}

Prior RecordedSpace::AsPrior(std::span<const Point> tried) const {
  Prior prior;
  for (const Point& point : tried) prior.trials.push_back({space_->ConfigOf(point), TimeMs(point)});
  return prior;
}

std::vector<Point> Simulate(const RecordedSpace& recorded, Simulation simulation) {
  const auto strategy = MakeStrategy(simulation.strategy, {.space = recorded.space(),
                                                           .seed = simulation.seed,
                                                           .budget = simulation.max_trials,
                                                           .options = std::move(simulation.options),
                                                           .priors = std::move(simulation.priors)});
  Random finishing_order(~simulation.seed);
  std::vector<Point> tried;
  std::vector<Point> pending;
  while (tried.size() < simulation.max_trials) {
    std::optional<Point> point = strategy->Ask();
    if (!point) break;
    tried.push_back(*point);
    pending.push_back(std::move(*point));
    if (pending.size() < simulation.batch) continue;
    std::swap(pending[finishing_order.Below(pending.size())], pending.back());
    if (simulation.second_cost) {
      strategy->TellSecond(pending.back(), simulation.second_cost(pending.back()));
    }
    strategy->Tell(pending.back(), recorded.TimeMs(pending.back()));
    pending.pop_back();
  }
  return tried;
}

Prior SimulatePrior(const RecordedSpace& source, std::size_t trials, std::uint64_t seed) {
  // Another seed, since the earlier search knew nothing of this one's draws.
  return source.AsPrior(Simulate(source, {.seed = Random(seed).Next(), .max_trials = trials}));
}

Prior WholePrior(const Recording& recording) {
  Prior prior;
  for (const RecordedTrial& trial : recording.trials) {
    prior.trials.push_back({recording.ConfigOf(trial), trial.time_ms});
  }
  return prior;
}

}  // namespace tunefleet::client
