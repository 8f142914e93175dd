#include "client/recordings/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

// x from 0 to 99, of which the even ones are recorded; x=0 fails, and x=60 is best, at 2 ms.
Recording Valley() {
  Recording recording;
  recording.parameters = {{"x", {}}};
  for (int x = 0; x < 100; ++x) {
    recording.parameters[0].values.emplace_back(std::int64_t{x});
    if (x % 2 != 0) continue;
    RecordedTrial& trial = recording.trials.emplace_back();
    trial.point = {static_cast<std::uint32_t>(x)};
    if (x != 0) trial.time_ms = 2 + std::abs(x - 60);
  }
  return recording;
}

TEST(Simulation, ScoresTheFirstTrialsAndCountsFailures) {
  const RecordedSpace recorded(Valley());
  const std::vector<Point> tried = {{0}, {62}, {90}, {60}};
  EXPECT_EQ(recorded.Score(tried, 1), 0);
  EXPECT_EQ(recorded.Score(tried, 3), 0.5);
  EXPECT_EQ(recorded.Score(tried, 99), 1);
}

TEST(Simulation, StaysInTheRecordingAndTheBudget) {
  const RecordedSpace recorded(Valley());
  EXPECT_EQ(Simulate(recorded, {.max_trials = 7}).size(), 7);
  EXPECT_EQ(Simulate(recorded, {.max_trials = 999, .batch = 16}).size(), 50);
}

TEST(Simulation, HidesTheTimesOfPendingTrials) {
  Recording other = Valley();
  for (RecordedTrial& trial : other.trials) trial.time_ms = 1 + trial.point[0];
  const Simulation all_pending{.max_trials = 20, .batch = 20};
  EXPECT_EQ(Simulate(RecordedSpace(Valley()), all_pending),
            Simulate(RecordedSpace(other), all_pending));
  const Simulation serial{.max_trials = 20};
  EXPECT_NE(Simulate(RecordedSpace(Valley()), serial), Simulate(RecordedSpace(other), serial));
}

// Were a strategy to look at a time that it has not asked for, changing those would change it.
TEST(Simulation, DependsOnlyOnTheTimesAskedFor) {
  for (const std::string& name : StrategyNames()) {
    const Simulation simulation{.strategy = name, .max_trials = 25, .batch = 3};
    const std::vector<Point> tried = Simulate(RecordedSpace(Valley()), simulation);
    Recording other = Valley();
    for (RecordedTrial& trial : other.trials) {
      if (std::ranges::count(tried, trial.point) == 0) trial.time_ms = 0.001;
    }
    EXPECT_EQ(Simulate(RecordedSpace(other), simulation), tried) << name;
  }
}

TEST(Simulation, PassesOnPriors) {
  const RecordedSpace recorded(Valley());
  EXPECT_EQ(SimulatePrior(recorded, 12, 0).trials.size(), 12);
  EXPECT_EQ(Simulate(recorded, {.max_trials = 1, .priors = {WholePrior(Valley())}}).at(0),
            Point{60});
}

TEST(Simulation, NeedsATime) { EXPECT_THROW(RecordedSpace{Recording{}}, Error); }

}  // namespace
}  // namespace tunefleet::client
