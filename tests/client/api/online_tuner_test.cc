#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tunefleet/online_tuner.h>

#include <cmath>
#include <random>
#include <set>

namespace tunefleet {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

OnlineOptions Tiles() {
  return {.parameters = {{"tile", {1, 2, 4, 8, 16}}, {"fuse", {false, true}}}};
}

// Least at tile=4, fuse=true.
double CostOf(const Values& config) {
  return 1 + 0.1 * std::abs(std::log2(config.at("tile").as_float()) - 2) +
         (config.at("fuse").as_bool() ? 0 : 0.3);
}

const Values kCheapest = {{"tile", 4}, {"fuse", true}};

template <typename Function>
int StepsToSettle(OnlineTuner& tuner, Function step) {
  int steps = 0;
  for (; !tuner.settled() && steps < 10'000; ++steps) tuner.Step(step);
  return steps;
}

OnlineRun WinnerOf(const OnlineTuner& tuner) {
  return tuner.Summary().winner.value_or(OnlineRun());
}

TEST(OnlineTunerTest, SettlesOnTheFastestAndAccountsForEveryStep) {
  OnlineTuner tuner(Tiles(), {.default_config = {{"tile", 16}, {"fuse", false}}});
  const int steps = StepsToSettle(tuner, CostOf);
  const OnlineSummary summary = tuner.Summary();
  ASSERT_EQ(summary.runs.size(), 10);
  EXPECT_EQ(ToText(summary.runs[0].config), "fuse=false, tile=16");
  int counted = 0;
  for (const OnlineRun& run : summary.runs) counted += run.steps;
  EXPECT_EQ(counted, steps);
  EXPECT_EQ(WinnerOf(tuner).config, kCheapest);
  EXPECT_THAT(summary.text, HasSubstr("winner: fuse=true, tile=4 (1 ms)"));
  EXPECT_EQ(tuner.BeginStep(), kCheapest);
}

TEST(OnlineTunerTest, FindsTheWinnerThroughNoiseAndSlowFirstSteps) {
  std::mt19937 random(1);
  for (int seed = 0; seed < 20; ++seed) {
    OnlineOptions options = Tiles();
    options.seed = seed;
    OnlineTuner tuner(options);
    std::set<Values> compiled;
    StepsToSettle(tuner, [&](const Values& config) {
      const double compiling_ms = compiled.insert(config).second ? 500 : 0;
      return compiling_ms + CostOf(config) * (1 + static_cast<double>(random() % 1000) / 10'000);
    });
    EXPECT_EQ(WinnerOf(tuner).config, kCheapest) << seed;
  }
}

TEST(OnlineTunerTest, KeepsToTheConstraintsAndTheBudget) {
  OnlineOptions options{.constraints = {"n % tile == 0", "tile <= device.max_threads"},
                        .max_runs = 7};
  for (int tile = 1; tile <= 720; ++tile) options.parameters["tile"].emplace_back(tile);
  const auto configs = [&] {
    OnlineTuner tuner(options, {.workload = {{"n", 720}},
                                .device = "any",
                                .toolkit = "any",
                                .limits = {{"max_threads", 64}}});
    std::vector<std::int64_t> tiles;
    StepsToSettle(tuner, [&](const Values& config) {
      return static_cast<double>(tiles.emplace_back(config.at("tile").as_int()));
    });
    EXPECT_EQ(tuner.Summary().runs.size(), 7);
    return tiles;
  };
  for (const std::int64_t tile : configs()) EXPECT_TRUE(720 % tile == 0 && tile <= 64) << tile;
  EXPECT_EQ(configs(), configs());
}

TEST(OnlineTunerTest, MinimisesASection) {
  OnlineOptions options = Tiles();
  options.section = "solve";
  OnlineTuner tuner(options);
  StepsToSettle(tuner, [&](const Values& config) {
    tuner.AddSection("solve", CostOf(config) / 2);
    tuner.AddSection("solve", CostOf(config) / 2);
    tuner.AddSection("output", 5);
    return 100 - CostOf(config);
  });
  EXPECT_EQ(WinnerOf(tuner).config, kCheapest);
  EXPECT_EQ(WinnerOf(tuner).sections_ms,
            (std::map<std::string, double>{{"output", 5}, {"solve", 1}}));
}

TEST(OnlineTunerTest, RehearsalsLeaveNoTrace) {
  std::vector<Values> state;
  std::vector<Values> saved;
  int saves = 0;
  OnlineOptions options = Tiles();
  options.mode = OnlineMode::kPreemptive;
  options.save = [&] { saved = state, ++saves; };
  options.restore = [&] { state = saved; };
  OnlineTuner tuner(options);
  for (int step = 0; step < 3; ++step) {
    tuner.Step([&](const Values& config) {
      EXPECT_EQ(state.size(), step);
      return CostOf(state.emplace_back(config));
    });
  }
  EXPECT_EQ(state, std::vector(3, kCheapest));
  EXPECT_EQ(saves, 1);
}

TEST(OnlineTunerTest, NoStepFollowsAFailedRestore) {
  OnlineOptions options = Tiles();
  options.mode = OnlineMode::kPreemptive;
  options.save = [] {};
  EXPECT_THAT([&] { OnlineTuner{options}; }, ThrowsMessage<std::exception>(HasSubstr("restore")));
  options.restore = [] { throw std::length_error("lost"); };
  OnlineTuner tuner(options);
  EXPECT_THROW(tuner.Step(CostOf), std::length_error);
  EXPECT_THAT([&] { tuner.Step(CostOf); }, ThrowsMessage<std::exception>(HasSubstr("no step")));
}

TEST(OnlineTunerTest, FailuresAndBadTimesNeverWin) {
  OnlineTuner tuner({.parameters = {{"x", {0, 1, 2, 3, 4}}}});
  const std::array times_ms = {0.0, -1.0, static_cast<double>(NAN), 9.0};
  int failures = 0;
  while (!tuner.settled()) {
    try {
      tuner.Step([&](const Values& config) { return times_ms.at(config.at("x").as_int()); });
    } catch (const std::out_of_range&) {
      ++failures;
    }
  }
  EXPECT_EQ(failures, 1);
  EXPECT_EQ(ToText(WinnerOf(tuner).config), "x=3");
}

TEST(OnlineTunerTest, AProgramWithABrokenTimerGoesOn) {
  OnlineTuner tuner(Tiles());
  StepsToSettle(tuner, [](const Values&) { return 0.0; });
  EXPECT_FALSE(tuner.Summary().winner);
  EXPECT_EQ(tuner.BeginStep().size(), 2);
}

TEST(OnlineTunerTest, AWinnerThatFailsLaterGivesWayUntilNoneIsLeft) {
  OnlineTuner tuner({.parameters = {{"x", {1, 2}}}});
  StepsToSettle(tuner, [](const Values& config) { return config.at("x").as_float(); });
  for (const int x : {1, 2}) {
    EXPECT_EQ(tuner.BeginStep().at("x").as_int(), x);
    tuner.FailStep();
  }
  EXPECT_THAT([&] { tuner.BeginStep(); }, ThrowsMessage<std::exception>(HasSubstr("have failed")));
}

TEST(OnlineTunerTest, SaysWhatIsWrong) {
  const auto error_with = [](auto change) -> std::string {
    OnlineOptions options = Tiles();
    change(options);
    try {
      OnlineTuner(options).EndStep(1);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(error_with([](auto& o) { o.constraints = {"tlie > 1"}; }), HasSubstr("\"tile\"?"));
  EXPECT_THAT(error_with([](auto& o) { o.constraints = {"tile > 99"}; }), HasSubstr("tile > 99"));
  EXPECT_THAT(error_with([](auto& o) { o.strategy = "guess"; }), HasSubstr("guess"));
  EXPECT_THAT(error_with([](auto& o) { o.steps_per_run = 0; }), HasSubstr("steps_per_run"));
  EXPECT_THAT(error_with([](auto& o) { o.parameters = {}; }), HasSubstr("no parameter"));
  EXPECT_THAT(error_with([](auto&) {}), HasSubstr("no step has begun"));
  EXPECT_THAT(OnlineTuner(Tiles()).Report().value_or(""), HasSubstr("kernel hash"));
}

}  // namespace
}  // namespace tunefleet
