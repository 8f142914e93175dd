// The kernels here return their own times, so that a busy machine changes nothing.

#include <fstream>

#include "agent/runner/time_limits.h"
#include "core/stats/comparison.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

using namespace std::chrono_literals;

// `time` is an expression of v, runs and noise, which is uniform in [-1, 1].
JobFiles Returning(const std::string& time, const std::string& measure = "max_time: 30s") {
  return HostJob(
      "float run(int* y) { static int runs; static unsigned seed = v + 1; ++runs;"
      "double noise = rand_r(&seed) * 2.0 / RAND_MAX - 1; *y = 7; return " +
          time + "; }",
      "arguments: [{name: y, type: int32, size: 1, access: write}]\n"
      "measure: {timer: returned, " +
          measure + "}\n");
}

bool Outruns(const v1::Measurement& a, const v1::Measurement& b) {
  return Beats(std::span(a.samples_ms().data(), a.samples_ms_size()),
               std::span(b.samples_ms().data(), b.samples_ms_size()));
}

TEST(Measuring, GivesTheMedianItsIntervalAndTheBaselinesTime) {
  Tuning tuning(Returning("runs % 10 == 0 ? 100 : (v ? 1 : 3) * (1 + 0.1 * noise)"));
  const v1::Measurement baseline = tuning.Try(V(0));
  const v1::Measurement trial = tuning.Try(V(1));
  EXPECT_NEAR(trial.time_ms(), 1, 0.03);
  EXPECT_LT(trial.time_low_ms(), trial.time_ms());
  EXPECT_GT(trial.time_high_ms(), trial.time_ms());
  EXPECT_LE(trial.time_high_ms() - trial.time_low_ms(), 0.02 * trial.time_ms());
  EXPECT_EQ(trial.sample_count(), trial.samples_ms_size());
  EXPECT_EQ(trial.baseline_ms(), baseline.time_ms());
}

TEST(Measuring, LeavesOutTheWarmUp) {
  const v1::Measurement trial = Tuning(Returning("runs < 9 ? 10 - runs : 1")).Try(V(0));
  EXPECT_THAT(trial.samples_ms(),
              testing::AllOf(testing::Each(1), testing::SizeIs(testing::Gt(2))));
}

TEST(Measuring, StopsByCountOrByEntropy) {
  EXPECT_EQ(Tuning(Returning("1 + 0.5 * noise", "samples: 41")).Try(V(0)).sample_count(), 41);
  EXPECT_THAT(Tuning(Returning("1 + 0.02 * (int)(4 * noise)", "stop: entropy, max_time: 30s"))
                  .Try(V(0))
                  .sample_count(),
              testing::AllOf(testing::Gt(10), testing::Lt(1000)));
}

TEST(Measuring, StopsAClearLoserUnlessRacingIsOff) {
  Tuning racing(Returning("1 + v + 0.1 * noise"));
  ASSERT_THAT(racing.Try(V(0)), RanWell());
  EXPECT_THAT(racing.Try(V(1), 1.0).sample_count(), testing::AllOf(testing::Ge(1), testing::Le(2)));

  Tuning patient(Returning("1 + v + 0.1 * noise", "racing: false, max_time: 30s"));
  ASSERT_THAT(patient.Try(V(0)), RanWell());
  EXPECT_GT(patient.Try(V(1), 1.0).sample_count(), 4);
}

TEST(Measuring, BelievesNoImplausibleTime) {
  Tuning tuning(Returning("(float[]){1, 0, -1, NAN, INFINITY, 5e-5, runs == 3 ? 0 : 1, 2e-4}[v]"));
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  for (int v = 1; v <= 6; ++v) EXPECT_THAT(tuning.Try(V(v)), Ends("bad_timing", "the timer gave"));
  EXPECT_THAT(tuning.Try(V(7)), RanWell());
}

TEST(Measuring, RefusesAReturnedTimerForAKernelThatReturnsNothing) {
  JobFiles job = Returning("1");
  job["run.c"] = "void run(int* y) { *y = 7; }";
  EXPECT_THAT(Tuning(job).Try(V(0)), Ends("launch_error", "must return its time"));
}

TEST(Measuring, RunsASlowKernelOnceInItsTrialAndOnceInTheFinal) {
  const TempDir folder;
  const std::filesystem::path log = folder.path() / "runs";
  Tuning tuning(HostJob("void run(int* y) { FILE* f = fopen(\"" + log.string() +
                            "\", \"a\"); fputc('0' + v, f); fclose(f); usleep(550000); *y = 7; }",
                        "arguments: [{name: y, type: int32, size: 1, access: write}]"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Final({V(0), V(1)}, 500ms), testing::Each(RanWell()));
  std::string runs;
  std::ifstream(log) >> runs;
  EXPECT_EQ(runs, "001");
}

TEST(Measuring, TheTimeoutIsFiftyTimesTheBaselinesTimeWithAFloor) {
  EXPECT_EQ(TimeLimits::Of({}, {}, 200).launch, 10s);
  EXPECT_EQ(TimeLimits::Of({}, {}, 0.01).launch, 3s);
  EXPECT_GE(TimeLimits::Of({}, {}).compile, 30s);
}

TEST(Finals, TieTwinsInEitherOrderAndTellASmallLead) {
  Tuning tuning(Returning("(v == 3 ? 0.97 : 1) * (1 + 0.1 * noise)"));
  for (const auto& twins : {std::vector{V(0), V(1)}, {V(0), V(2), V(1)}}) {
    const auto results = tuning.Final(twins, 30s);
    EXPECT_FALSE(Outruns(results.front(), results.back()));
    EXPECT_FALSE(Outruns(results.back(), results.front()));
  }
  const auto results = tuning.Final({V(0), V(3)}, 30s);
  EXPECT_TRUE(Outruns(results[1], results[0]));
}

TEST(Finals, GiveEachContenderItsOwnEnvironment) {
  JobFiles job = Returning("atoi(getenv(\"SPEED\")) + 1");
  job["job.yaml"] += "environment: {SPEED: \"{v}\"}";
  Tuning tuning(job);
  const auto results = tuning.Final({V(4), V(2), V(7)});
  ASSERT_THAT(results, testing::Each(RanWell()));
  EXPECT_EQ(results[0].time_ms(), 5);
  EXPECT_EQ(results[1].time_ms(), 3);
  EXPECT_EQ(results[2].time_ms(), 8);
  EXPECT_EQ(tuning.Try(V(1)).time_ms(), 2);
}

}  // namespace
}  // namespace tunefleet::agent
