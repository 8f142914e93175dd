// Which jobs pose one problem.

#include "core/job/job_rules.h"

#include <gmock/gmock.h>

#include "client/formats/job_file.h"
#include "core/lookup/config_filter.h"

namespace tunefleet {
namespace {

v1::Job JobWith(const std::string& keys) {
  return client::ParseJobFile(
             "kernel: {source: 'kernel void k() {}', language: opencl, entry: k}\n" + keys,
             "job.yaml", client::JobFileMode::kHash)
      .job;
}

bool InConflict(const std::string& a, const std::string& b) {
  return lookup::Conflicts(RulesOf(JobWith(a)), RulesOf(JobWith(b)));
}

std::string Buffer(const std::string& keys) { return "arguments: [{name: y, " + keys + "}]\n"; }

TEST(JobRulesTest, TypesSizesAndSingleValuesMakeAnotherProblem) {
  EXPECT_TRUE(InConflict(Buffer("type: float, size: 8"), Buffer("type: double, size: 8")));
  EXPECT_TRUE(InConflict(Buffer("type: float, size: 8"), Buffer("type: float, size: 9")));
  EXPECT_TRUE(InConflict(Buffer("type: int, value: 8"), Buffer("type: int, value: 9")));
  EXPECT_TRUE(InConflict("launch: {threads: [8]}", "launch: {threads: [9]}"));
  const std::string sized = Buffer("type: float, size: rows");
  EXPECT_TRUE(InConflict(sized + "let: {k: 8, rows: 2 * k}", sized + "let: {k: 9, rows: 2 * k}"));
  EXPECT_TRUE(InConflict("parameters: {bits: [32]}", "parameters: {bits: [64]}"));
  EXPECT_TRUE(InConflict("parameters: {T: [float]}", "parameters: {T: [float, half]}"));
}

TEST(JobRulesTest, SpellingCoefficientsAndTheSpaceDoNot) {
  EXPECT_FALSE(InConflict(Buffer("type: float, size: 2*n"), Buffer("type: float32, size: 2 * n")));
  EXPECT_FALSE(InConflict(Buffer("type: float, value: 2"), Buffer("type: float, value: -0.5")));
  EXPECT_FALSE(InConflict("let: {unused: 1}", "constraints: [n > 1]"));
  EXPECT_FALSE(InConflict("parameters: {tile: [1, 8]}", "parameters: {tile: [2, 4]}"));
  EXPECT_FALSE(InConflict("parameters: {tile: [1, 8]}", "parameters: {tile: [8]}"));
}

TEST(JobRulesTest, AJobForOneWorkloadMayHaveItsSizesAsNumbers) {
  const auto job = [](const std::string& workloads, const std::string& size) {
    return "workloads: {n: [" + workloads + "]}\n" + Buffer("type: float, size: " + size);
  };
  EXPECT_FALSE(InConflict(job("8", "64"), job("9", "81")));
  EXPECT_TRUE(InConflict(job("8", "64"), job("8", "81")));
  EXPECT_TRUE(InConflict(job("7, 8", "64"), job("9", "81")));
}

TEST(JobRulesTest, AConstantSaysWhatIsComputedUnlessItIsAKnob) {
  const auto fixed = [](const std::string& keys) {
    return ToText(FromProto(RulesOf(JobWith(keys)).fixed()));
  };
  EXPECT_EQ(fixed("parameters: {T: [float], bits: [32], block: [64], tile: [1, 2]}\n"
                  "launch: {block: [block], threads: [64]}"),
            "T=float, bits=32");
  EXPECT_EQ(fixed("parameters: {rank: [3], tile: [8]}\n" + Buffer("type: float, size: rank")),
            "rank=3");
}

TEST(JobRulesTest, FlagsAreSmallNumbersThatNoSizeReads) {
  using ::testing::ElementsAre;
  EXPECT_THAT(FlagsOf(JobWith("workloads: {n: [2, 4], mode: [1, 2], steps: [100]}\n" +
                              Buffer("type: float, size: n"))),
              ElementsAre("mode"));
  EXPECT_THAT(FlagsOf(JobWith("workloads: {mode: [0, 1, 2]}")), ElementsAre("mode"));
  EXPECT_THAT(FlagsOf(JobWith("workloads: {n: [1, 2]}")), ElementsAre());
}

}  // namespace
}  // namespace tunefleet
