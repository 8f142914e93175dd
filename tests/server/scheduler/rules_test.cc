// The scheduler's decisions that need no database.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "server/scheduler/dispatch/reports.h"
#include "server/scheduler/miss_job.h"
#include "server/scheduler/search/scorer.h"
#include "server/scheduler/search/search_context.h"
#include "server/scheduler/search/verdict.h"
#include "server/scheduler/targets/capabilities.h"
#include "server/scheduler/targets/target_choice.h"
#include "tests/server/scheduler/jobs.h"

namespace tunefleet::server {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Values X(std::int64_t x) { return {{"x", x}}; }

TEST(MeasuredConfig, ATimeOutDoesNotPassForAQuickTrial) {
  const auto ran = Parse<v1::Measurement>("status: TRIAL_STATUS_OK compile_ms: 5 time_ms: 2");
  MeasuredConfig measured{.config = {}, .measurements = {ran, ran}};
  EXPECT_EQ(measured.effort().value().compile_ms, 10);
  EXPECT_EQ(measured.effort().value().run_ms, 4);
  measured.measurements[1] = Parse<v1::Measurement>("status: TRIAL_STATUS_TIMEOUT compile_ms: 5");
  EXPECT_FALSE(measured.effort());
}

Finalist Timed(std::int64_t x, double time_ms, bool in_space = true) {
  return {.config = X(x), .in_space = in_space, .cost = time_ms, .costs = std::vector(30, time_ms)};
}

WorkloadBests HeldBy(std::int64_t x, v1::Verification verified = v1::VERIFICATION_BASELINE) {
  v1::Best best;
  *best.mutable_config() = ToProto(X(x));
  best.set_verified(verified);
  return {
      .current = {.revision = 1, .best = best, .revoked = {}}, .admitted = true, .contends = true};
}

Verdict JudgeVerified(const std::vector<Finalist>& finalists, const WorkloadBests& bests) {
  return Judge(finalists, {bests}, {});
}

TEST(VerdictTest, ATieKeepsTheStoredBestAsTheWinner) {
  const Verdict verdict = JudgeVerified({Timed(0, 1.0), Timed(1, 1.005)}, HeldBy(1));
  EXPECT_EQ(verdict.winner, 1);
  EXPECT_EQ(verdict.rulings.at(0).change, std::nullopt);
  EXPECT_TRUE(verdict.rulings[0].served);
  EXPECT_EQ(JudgeVerified({Timed(0, 1.0), Timed(1, 1.1)}, HeldBy(1)).rulings.at(0).change,
            v1::BEST_CHANGE_BETTER);
}

TEST(VerdictTest, ABestFromOutsideTheSpaceStaysWithoutWinningTheJob) {
  const Verdict verdict = JudgeVerified({Timed(0, 2), Timed(9, 1, /*in_space=*/false)}, HeldBy(9));
  EXPECT_EQ(verdict.winner, 0);
  EXPECT_FALSE(verdict.rulings.at(0).served);
  EXPECT_THAT(verdict.rulings[0].reason, HasSubstr("x=9"));
}

TEST(VerdictTest, OnlyItsOwnFaultCostsABestItsPlace) {
  Finalist failed{.config = X(1), .in_space = true};
  EXPECT_EQ(JudgeVerified({Timed(0, 2), failed}, HeldBy(1)).rulings.at(0).change, std::nullopt);
  failed.fault = "wrong";
  EXPECT_EQ(JudgeVerified({Timed(0, 2), failed}, HeldBy(1)).rulings.at(0).change,
            v1::BEST_CHANGE_REPLACED);
}

TEST(VerdictTest, ABestThatWasPublishedMeanwhileMustBeMet) {
  WorkloadBests bests = HeldBy(7);
  EXPECT_FALSE(JudgeVerified({Timed(0, 1)}, bests).complete);
  bests.admitted = bests.contends = false;
  const Verdict verdict = JudgeVerified({Timed(0, 1)}, bests);
  EXPECT_TRUE(verdict.complete);
  EXPECT_EQ(verdict.rulings.at(0).change, v1::BEST_CHANGE_REPLACED);
}

TEST(VerdictTest, TrustIsGainedButNeverLost) {
  EXPECT_EQ(JudgeVerified({Timed(0, 1)}, HeldBy(0, v1::VERIFICATION_NONE)).rulings.at(0).change,
            v1::BEST_CHANGE_CONFIRMED);
  for (WorkloadBests bests : {HeldBy(0), HeldBy(1), HeldBy(2)}) {
    bests.outdated = true;
    const Verdict verdict =
        Judge({Timed(0, 1), Timed(1, 5)}, {bests}, {.verification = v1::VERIFICATION_NONE});
    EXPECT_EQ(verdict.rulings.at(0).change, std::nullopt);
  }
}

TEST(VerdictTest, AReadingOfASensorHasToBeClearlyBetter) {
  const auto change = [](double cost) {
    return Judge({Timed(0, cost), Timed(1, 1)}, {HeldBy(1)}, {.margin = 0.05}).rulings.at(0).change;
  };
  EXPECT_EQ(change(0.97), std::nullopt);
  EXPECT_EQ(change(0.9), v1::BEST_CHANGE_BETTER);
}

TEST(VerdictTest, ARevokedConfigCannotWin) {
  const WorkloadBests bests{.current = {.revision = 2, .best = std::nullopt, .revoked = {X(0)}}};
  EXPECT_EQ(JudgeVerified({Timed(0, 1), Timed(1, 2)}, bests).winner, 1);
  EXPECT_EQ(JudgeVerified({Timed(0, 1)}, bests).winner, std::nullopt);
}

TEST(ScorerTest, CostsKeepTheObjectivesOrderAcrossZero) {
  const std::vector<double> rising = {-1e30, -9, -8, -1e-9, 0, 1e-9, 8, 9, 1e30};
  for (std::size_t i = 1; i < rising.size(); ++i) {
    EXPECT_GT(CostOfObjective(rising[i - 1], false), 0);
    EXPECT_LT(CostOfObjective(rising[i - 1], false), CostOfObjective(rising[i], false));
    EXPECT_GT(CostOfObjective(rising[i - 1], true), CostOfObjective(rising[i], true));
    EXPECT_TRUE(std::isfinite(CostOfObjective(rising[i - 1], true)));
  }
}

class TargetChoiceTest : public ::testing::Test {
 protected:
  void Add(const std::string& device, const std::string& toolkit, Capabilities capabilities) {
    const std::int64_t id = std::ssize(fleet.groups);
    v1::Target& target = fleet.targets[id];
    target.set_device(device);
    target.set_toolkit(toolkit);
    target.set_kind(device == "CPU" ? v1::DEVICE_KIND_CPU : v1::DEVICE_KIND_GPU);
    fleet.groups.push_back({id, "driver", std::move(capabilities), 1});
  }

  std::vector<std::string> Choose(const std::string& need, const std::string& pattern) {
    std::vector<std::string> names;
    for (const auto& each : ChooseTargets(fleet, {need}, {pattern}).targets) {
      names.push_back(DescribeTarget(each.target));
    }
    return names;
  }

  FleetView fleet;
};

TEST_F(TargetChoiceTest, EveryGpuModelElseTheCpu) {
  Add("CPU", "pocl 3", {"language:opencl"});
  EXPECT_THAT(ChooseTargets(fleet, {"language:opencl"}, {""}).notes, ElementsAre(HasSubstr("CPU")));
  Add("A100", "nvidia 1", {"language:opencl"});
  Add("A100", "nvidia 2", {"language:opencl"});
  Add("MI250", "amd 1", {"language:opencl"});
  EXPECT_THAT(Choose("language:opencl", ""),
              ElementsAre("A100 with nvidia 1", "A100 with nvidia 2", "MI250 with amd 1"));
  EXPECT_THAT(Choose("language:opencl", "cpu"), ElementsAre("CPU with pocl 3"));
  EXPECT_THAT(Choose("language:cuda", ""), IsEmpty());
}

TEST_F(TargetChoiceTest, ThePreferredCompilerUnlessAnotherIsNamed) {
  Add("CPU", "gcc 12", {"compiler:gcc", "language:c"});
  Add("CPU", "gcc 11", {"compiler:gcc-11", "language:c"});
  Add("CPU", "clang 19", {"compiler:clang", "language:c"});
  EXPECT_THAT(Choose("language:c", ""), ElementsAre("CPU with gcc 12"));
  EXPECT_THAT(Choose("language:c", "*"), ElementsAre("CPU with gcc 12"));
  EXPECT_THAT(Choose("language:c", "gcc*"), ElementsAre("CPU with gcc 12", "CPU with gcc 11"));
  EXPECT_THAT(Choose("compiler:clang", ""), ElementsAre("CPU with clang 19"));
}

TEST_F(TargetChoiceTest, ARefusalSaysWhatEachTargetLacks) {
  Add("A100", "nvrtc 13", {"language:cuda"});
  Add("CPU", "gcc 12", {"allow:cpu", "language:c"});
  EXPECT_THAT(NoSuchTarget(fleet, {"allow:cpu", "language:cuda"}, {""}).what(),
              AllOf(HasSubstr("A100 with nvrtc 13: its agent lacks --allow cpu"),
                    HasSubstr("CPU with gcc 12: it does not compile cuda")));
}

TEST(CapabilitiesTest, NvccTakesOnlyTheJobsThatNameIt) {
  const auto of = [](const std::string& toolkit) {
    auto device = Parse<v1::Device>(R"(target {backend: "cuda"} languages: "cuda")");
    device.mutable_target()->set_toolkit(toolkit);
    return CapabilitiesOf(device, {});
  };
  EXPECT_THAT(of("nvrtc 13.0"), ElementsAre("backend:cuda", "language:cuda"));
  EXPECT_THAT(of("nvcc 13.0"), ElementsAre("compiler:nvcc"));
}

TEST(ReportTest, WhatCannotBeRightIsNotStoredAsATime) {
  const auto lease = Parse<v1::Lease>("workloads {} trial {}");
  const auto stored = [&](const std::string& measurement) {
    const auto report = Parse<v1::Report>("outcomes { " + measurement + " }");
    return SoundReport(lease, report).outcomes(0).measurements(0);
  };
  for (const std::string times : {"time_ms: nan", "time_ms: -1", "time_ms: 1 samples_ms: inf"}) {
    const v1::Measurement m = stored("measurements { status: TRIAL_STATUS_OK " + times + " }");
    EXPECT_EQ(m.status(), v1::TRIAL_STATUS_BAD_TIMING) << times;
    EXPECT_EQ(m.time_ms(), 0);
  }
  for (const char* shape : {"", "measurements {}", "measurements { status: 99 }",
                            "measurements { status: 1 } measurements { status: 1 }"}) {
    EXPECT_EQ(stored(shape).status(), v1::TRIAL_STATUS_MACHINE_ERROR) << shape;
  }
  const v1::Measurement m = stored(R"(measurements { status: TRIAL_STATUS_OK time_ms: 2
      time_low_ms: 3 message: "a\000b" metrics { key: "energy_j" value: nan } })");
  EXPECT_EQ(m.time_low_ms(), 2);
  EXPECT_EQ(m.message(), "a?b");
  EXPECT_THAT(m.metrics(), IsEmpty());
}

TEST(MissJobTest, TakesOnlyTheParentsOwnValuesAndNumbersInBounds) {
  const Plan parent(JobOfSize(4, WorkloadN(64) + R"(
      specialize { name: "T" values { string_value: "float" } values { string_value: "double" } }
      constraints: "n % (x + 1) == 0"
      baseline { key: "x" value { int_value: 1 } }
      tune_on_miss { bounds { key: "n" value { low { int_value: 1 } high { int_value: 100 } } } })"));
  const auto child = [&](const Value& n, const std::string& type) {
    return JobForMiss(parent, {{"n", n}, {"T", type}}, {});
  };
  const Plan odd(child(std::int64_t{99}, "double").value());
  EXPECT_EQ(odd.kernel_hash(), parent.kernel_hash());
  ASSERT_EQ(odd.groups().size(), 1);
  EXPECT_EQ(ToText(odd.groups()[0].workloads.at(0)), "T=double, n=99");
  EXPECT_EQ(odd.baseline(), std::nullopt);  // 2 does not divide 99.
  EXPECT_FALSE(odd.job().has_tune_on_miss());

  EXPECT_FALSE(child(std::int64_t{101}, "float"));
  EXPECT_FALSE(child(50.5, "float"));
  EXPECT_FALSE(child(true, "float"));
  EXPECT_FALSE(child(std::int64_t{64}, "float; evil()"));
  EXPECT_FALSE(JobForMiss(parent, {{"n", std::int64_t{64}}}, {}));
}

}  // namespace
}  // namespace tunefleet::server
