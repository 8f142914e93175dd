// CUDA kernels from the real NVRTC, on the doubles of the driver and of NVML.

#include "platform/system/file.h"
#include "platform/system/host.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(TUNEFLEET_DOUBLES_DIR).empty()) GTEST_SKIP() << "no CUDA toolkit";
    options_.environment["LD_LIBRARY_PATH"] = TUNEFLEET_DOUBLES_DIR;
    options_.environment["TUNEFLEET_CUDA_LINEINFO"] =
        "1";  // The double runs the PTX that it keeps.
    if (const auto path = GetEnv("LD_LIBRARY_PATH")) {
      options_.environment["LD_LIBRARY_PATH"] += ":" + *path;
    }
  }

  // Updates y in place, and traps if y was not restored. Config 1 faults, and 2 is wrong.
  static JobFiles Job(const std::string& rest = "") {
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

  WorkerOptions options_;
};

TEST_F(Gpu, BlamesAPoisonedContextOnOneConfigAlone) {
  Tuning tuning(Job(), options_);
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Ends("crashed", "ILLEGAL_ADDRESS"));
  EXPECT_THAT(tuning.Try(V(2)), Ends("wrong_result", R"(^y\[0\])"));
  EXPECT_THAT(tuning.Try(V(3)), RanWell());
  EXPECT_THAT(tuning.Final({V(0), V(1), V(3)}),
              testing::ElementsAre(RanWell(), Ends("crashed", ""), RanWell()));
}

TEST_F(Gpu, IsVerifiedAgainstAHostReference) {
  Tuning tuning(Job("verify: {reference: {file: right.c, entry: right, arguments: [y]}}"),
                options_);
  EXPECT_THAT(tuning.Try(V(2)), Ends("wrong_result", "the reference has"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

TEST_F(Gpu, DropsAndCountsThrottledSamples) {
  const double unthrottled_ms = Tuning(Job(), options_).Try(V(0)).time_ms();
  options_.environment["TUNEFLEET_DOUBLE_THROTTLE_EVERY"] = "3";
  const v1::Measurement trial = Tuning(Job("measure: {samples: 20}"), options_).Try(V(0));
  EXPECT_EQ(trial.sample_count(), 20);
  EXPECT_GE(trial.dropped_samples(), 9);
  EXPECT_THAT(trial.samples_ms(), testing::Each(testing::Lt(1.2 * unthrottled_ms)));

  options_.environment["TUNEFLEET_DOUBLE_THROTTLE_EVERY"] = "1";
  EXPECT_THAT(Tuning(Job(), options_).Try(V(0)), Ends("bad_timing", "all .* samples were dropped"));
}

TEST_F(Gpu, DoesNotTakeALockedClockForThrottling) {
  const TempDir settings;
  WriteFile(settings.path() / "0.sm_clock_mhz", "700");
  options_.environment["TUNEFLEET_DOUBLE_SETTINGS"] = settings.path();
  const v1::Measurement trial = Tuning(Job(), options_).Try(V(0));
  EXPECT_THAT(trial, RanWell());
  EXPECT_EQ(trial.dropped_samples(), 0);
}

TEST_F(Gpu, RecordsEnergyWhereTheJobAsksForIt) {
  const v1::Measurement trial = Tuning(Job("objective: {minimize: energy_j}"), options_).Try(V(0));
  ASSERT_THAT(trial, RanWell());
  const double power_w = trial.metrics().at("power_w");
  EXPECT_THAT(power_w, testing::AllOf(testing::Gt(50), testing::Lt(500)));
  EXPECT_NEAR(trial.metrics().at("energy_j") / power_w * 1000 / trial.time_ms(), 1, 0.1);
  EXPECT_GT(trial.metrics().at("registers"), 0);
}

}  // namespace
}  // namespace tunefleet::agent
