// CUDA kernels from the real NVRTC, on the doubles of the driver and of NVML.

#include "platform/system/file.h"
#include "tests/agent/runner/doubles.h"

namespace tunefleet::agent {
namespace {

// Updates y in place, and traps if y was not restored. Config 1 faults, and 2 is wrong.
JobFiles AddJob(const std::string& rest = "") {
  return {{"add.cu", R"(
      __constant__ float step[2];
      extern "C" __global__ void add(float* y) {
        if (v == 1 || y[threadIdx.x] > 100) *(volatile float*)8 = 0;
        y[threadIdx.x] += step[v != 2];
        __nanosleep(50000);
      })"},
          {"right.c", "void right(float* y) { for (int i = 0; i < 32; ++i) y[i] += 200; }"},
          {"job.yaml", R"(
kernel: {file: add.cu, entry: add}
parameters: {v: range(4)}
launch: {block: [32], grid: [1]}
arguments:
  - {name: y, type: float32, size: 32, access: read_write}
  - {name: step, type: float32, size: 2, fill: 200 * i, symbol: step}
)" + rest}};
}

TEST_F(Gpu, BlamesAPoisonedContextOnOneConfigAlone) {
  Tuning tuning(AddJob(), options_);
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Ends("crashed", "ILLEGAL_ADDRESS"));
  EXPECT_THAT(tuning.Try(V(2)), Ends("wrong_result", R"(^y\[0\])"));
  EXPECT_THAT(tuning.Try(V(3)), RanWell());
  EXPECT_THAT(tuning.Final({V(0), V(1), V(3)}),
              testing::ElementsAre(RanWell(), Ends("crashed", ""), RanWell()));
}

TEST_F(Gpu, IsVerifiedAgainstAHostReference) {
  Tuning tuning(AddJob("verify: {reference: {file: right.c, entry: right, arguments: [y]}}"),
                options_);
  EXPECT_THAT(tuning.Try(V(2)), Ends("wrong_result", "the reference has"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

TEST_F(Gpu, DropsAndCountsThrottledSamples) {
  const double unthrottled_ms = Tuning(AddJob(), options_).Try(V(0)).time_ms();
  Steer("THROTTLE_EVERY", "3");
  const v1::Measurement trial = Tuning(AddJob("measure: {samples: 20}"), options_).Try(V(0));
  EXPECT_EQ(trial.sample_count(), 20);
  EXPECT_GE(trial.dropped_samples(), 9);
  EXPECT_THAT(trial.samples_ms(), testing::Each(testing::Lt(1.2 * unthrottled_ms)));

  Steer("THROTTLE_EVERY", "1");
  EXPECT_THAT(Tuning(AddJob(), options_).Try(V(0)),
              Ends("bad_timing", "all .* samples were dropped"));
}

// Config 0 mostly sleeps, and takes about 120 µs. Config 1 computes all the time, and is quicker.
JobFiles HungryJob(const std::string& rest = "") {
  return {{"k.cu", R"(
      extern "C" __global__ void k(float* y) {
        if (v == 0) __nanosleep(120000);
        for (volatile int i = 0; i < 1000 * v; i = i + 1) {}
        *y = 1;
      })"},
          {"job.yaml", R"(
kernel: {file: k.cu, entry: k}
parameters: {v: range(2)}
launch: {block: [1], grid: [1]}
arguments: [{name: y, type: float32, size: 1, access: write}]
)" + rest}};
}

TEST_F(Gpu, TimesAConfigThatRunsIntoASteadyCap) {
  const double uncapped_ms = Tuning(HungryJob(), options_).Try(V(1)).time_ms();
  Steer("CAP_MHZ", "700");
  for (const char* cause : {"power", "heat"}) {
    Steer("THROTTLE_CAUSE", cause);
    Tuning tuning(HungryJob(), options_);
    ASSERT_THAT(tuning.Try(V(0)), RanWell());
    const v1::Measurement trial = tuning.Try(V(1));
    EXPECT_NEAR(trial.time_ms() / uncapped_ms, 2, 0.01) << cause;
    EXPECT_EQ(trial.dropped_samples(), 0);
    const std::vector<v1::Measurement> final = tuning.Final({V(0), V(1)});
    EXPECT_THAT(final, testing::Each(RanWell()));
    EXPECT_LT(final[1].time_ms(), final[0].time_ms());
    EXPECT_EQ(final[1].dropped_samples(), 0);
  }
}

TEST_F(Gpu, DropsTheDipsOfACapButNotItsNewLevel) {
  Steer("THROTTLE_CAUSE", "power");
  Steer("THROTTLE_EVERY", "3");
  const v1::Measurement dipping = Tuning(AddJob("measure: {samples: 20}"), options_).Try(V(0));
  EXPECT_EQ(dipping.sample_count(), 20);
  EXPECT_THAT(dipping.samples_ms(), testing::Each(testing::Lt(0.06)));

  Steer("THROTTLE_EVERY", "0");
  Steer("HOT_FROM", "3");
  v1::Measurement capped;
  // The double takes a stall of this machine for a pause, and ends the dip.
  for (int run = 0; run < 5 && capped.dropped_samples() <= 100; ++run) {
    capped = Tuning(AddJob("measure: {samples: 20}"), options_).Try(V(0));
  }
  EXPECT_EQ(capped.sample_count(), 20);
  EXPECT_THAT(capped.dropped_samples(), testing::AllOf(testing::Gt(100), testing::Lt(200)));
}

TEST_F(Gpu, PausesForAHotCardToRecover) {
  Steer("HOT_FROM", "3");
  for (const char* cause : {"", "heat"}) {
    Steer("THROTTLE_CAUSE", cause);
    const v1::Measurement trial = Tuning(AddJob("measure: {samples: 20}"), options_).Try(V(0));
    EXPECT_EQ(trial.sample_count(), 20);
    EXPECT_GE(trial.dropped_samples(), 1);
    EXPECT_THAT(trial.samples_ms(), testing::Each(testing::Lt(0.06))) << cause;
  }
}

// The kernel traps unless y was restored, and config 3 is wrong in its twelfth run alone.
TEST_F(Gpu, TellsShortKernelsApartThatAreWithinOneStepOfTheTimer) {
  const JobFiles job = {{"k.cu", R"(
      __device__ int runs;
      extern "C" __global__ void k(float* y) {
        if (*y != 1) __trap();
        *y += ++runs == 12 && v == 3 ? 5 : 1;
        __nanosleep(100 * v);
      })"},
                        {"job.yaml", R"(
kernel: {file: k.cu, entry: k}
parameters: {v: range(4)}
launch: {block: [1], grid: [1]}
arguments: [{name: y, type: float32, size: 1, fill: 1, access: read_write}]
measure: {samples: 31}
)"}};
  const double exact_ms = Tuning(job, options_).Try(V(0)).time_ms();
  EXPECT_GT(exact_ms, 0.003);  // It has a cold cache's microsecond.
  Steer("TIMER_STEP_NS", "512");
  Tuning tuning(job, options_);
  for (const int v : {0, 1, 2}) {
    EXPECT_NEAR(tuning.Try(V(v)).time_ms(), exact_ms + v * 1e-4, 5e-5) << v;
  }
  EXPECT_THAT(tuning.Try(V(3)), Ends("wrong_result", "in run 12"));
  const std::vector<v1::Measurement> final = tuning.Final({V(0), V(2)});
  EXPECT_NEAR(final[1].time_ms() - final[0].time_ms(), 2e-4, 1e-4);
}

TEST_F(Gpu, DoesNotTakeALockedClockForThrottling) {
  const TempDir settings;
  WriteFile(settings.path() / "0.sm_clock_mhz", "700");
  Steer("SETTINGS", settings.path());
  const v1::Measurement trial = Tuning(AddJob(), options_).Try(V(0));
  EXPECT_THAT(trial, RanWell());
  EXPECT_EQ(trial.dropped_samples(), 0);
}

TEST_F(Gpu, RecordsEnergyWhereTheJobAsksForIt) {
  const v1::Measurement trial =
      Tuning(AddJob("objective: {minimize: energy_j}"), options_).Try(V(0));
  ASSERT_THAT(trial, RanWell());
  const double power_w = trial.metrics().at("power_w");
  EXPECT_THAT(power_w, testing::AllOf(testing::Gt(50), testing::Lt(500)));
  EXPECT_NEAR(trial.metrics().at("energy_j") / power_w * 1000 / trial.time_ms(), 1, 0.1);
  EXPECT_GT(trial.metrics().at("registers"), 0);
}

}  // namespace
}  // namespace tunefleet::agent
