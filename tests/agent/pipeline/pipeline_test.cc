#include <gmock/gmock.h>

#include "core/identity/sha256.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"
#include "platform/system/file.h"
#include "tests/agent/pipeline/node.h"

namespace tunefleet::agent {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr char kValuesOfP[] = R"(name: "p" values [{int_value: 0}, {int_value: 1}, {int_value: 2},
                                                  {int_value: 3}, {int_value: 4}])";
constexpr char kTwoSizes[] = R"(workloads {values {key: "n" value {int_value: 1}}}
                                workloads {values {key: "n" value {int_value: 2}}})";

Values Size(std::int64_t n) { return {{"n", n}}; }

std::string Verdict(const v1::Measurement& measurement) {
  return ToWord(measurement.status()) + ": " + measurement.message();
}

// Its output has no size for p=4.
std::string KernelJob(const std::string& body, const std::string& passing = "PASSING_MACRO") {
  return R"job(
      arguments {name: "out" type: "int32" size: "8 // (4 - p)" access: ACCESS_SCRATCH}
      verify {disabled: true}
      measure {timer: TIMER_RETURNED samples: 3 timeout {seconds: 1000}}
      kernel {language: "c" entry: "k" sources: "k.c"
              files {path: "k.c" content: "float k(int* out) {\n)job" +
         body + R"(\n*out = 1; return 1;}"}} parameters {)" + kValuesOfP + " passing: " + passing +
         "}";
}

using PipelineTest = NodeTest;

TEST_F(PipelineTest, ConfigsAndWorkloadsThatCompileAlikeShareACompilation) {
  StartAgent();
  SetJob(KernelJob("", "PASSING_NONE") + kTwoSizes);
  std::vector<v1::LeaseId> leases;
  for (const int n : {1, 2}) {
    for (const int p : {0, 1, 2}) leases.push_back(LeaseTrial(p, Size(n)));
  }
  int compilations = 0;
  for (const v1::LeaseId& lease : leases) {
    EXPECT_EQ(Verdict(Await(lease)), "ok: ");
    compilations += Await(lease).compile_ms() > 0 ? 1 : 0;
  }
  EXPECT_EQ(compilations, 1);
}

TEST_F(PipelineTest, ALaterAgentFindsTheCompilationInTheCache) {
  SetJob(KernelJob(""));
  for (const bool is_first : {true, false}) {
    StartAgent();
    const v1::Measurement measurement = Trial(0);
    EXPECT_EQ(Verdict(measurement), "ok: ");
    EXPECT_EQ(measurement.compile_ms() > 0, is_first);
  }
}

TEST_F(PipelineTest, AConfigThatCannotBeLaunchedIsNotCompiled) {
  StartAgent();
  SetJob(KernelJob(R"(#error never)"));
  EXPECT_THAT(Verdict(Trial(4)), AllOf(StartsWith("launch_error"), HasSubstr("zero")));
  EXPECT_THAT(Verdict(Trial(0)), AllOf(StartsWith("compile_error"), HasSubstr("never")));
  EXPECT_EQ(starts_, 0);
}

TEST_F(PipelineTest, ABrokenBaselineIsNotTheCandidatesFault) {
  StartAgent();
  SetJob(KernelJob(R"(#if p == 0\n#error never\n#endif)"));
  EXPECT_THAT(Verdict(Trial(1)), StartsWith("machine_error: the baseline (p=0) failed"));
}

TEST_F(PipelineTest, ARevokeStopsAKernelThatHangs) {
  StartAgent();
  SetJob(KernelJob("while (p == 1) {}"));
  const v1::LeaseId hanging = LeaseTrial(1);
  ASSERT_TRUE(Eventually([&] { return starts_ == 1; }));
  const v1::LeaseId next = LeaseTrial(2);
  pipeline_->Revoke(hanging);
  EXPECT_EQ(Verdict(Await(next)), "ok: ");
  EXPECT_FALSE(IsReported(hanging));
}

TEST_F(PipelineTest, StoppingLeavesNoFiles) {
  StartAgent();
  SetJob(KernelJob("while (p == 1) {}"));
  const v1::LeaseId hanging = LeaseTrial(1);
  ASSERT_TRUE(Eventually([&] { return starts_ == 1; }));
  pipeline_.reset();
  EXPECT_FALSE(IsReported(hanging));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_));
}

TEST_F(PipelineTest, RunsOnlyWhatItsOperatorAllows) {
  StartAgent({"command"});
  SetJob(KernelJob(""));
  EXPECT_EQ(Verdict(Trial(0)), "machine_error: the job needs an agent with --allow cpu");
}

TEST_F(PipelineTest, WaitsForAServerThatIsAwayAndChecksItsData) {
  StartAgent();
  outages_ = 1;
  blob_ = "abcx";
  SetJob(KernelJob("") + R"(data {path: "x.bin" size_bytes: 4 digest: ")" + Sha256Hex("abcd") +
         "\"}");
  EXPECT_EQ(Verdict(Trial(0)), "machine_error: the data file x.bin arrived damaged");
  blob_ = "abcd";
  EXPECT_EQ(Verdict(Trial(0)), "ok: ");
}

TEST_F(PipelineTest, AFailingDeviceIsOutOfServiceUntilItWorksAgain) {
  tidy_period_ = std::chrono::milliseconds(50);
  StartAgent();
  SetJob(KernelJob(""));
  std::filesystem::remove_all(scratch_);
  for (int i = 0; i < 3; ++i) EXPECT_THAT(Verdict(Trial(0)), StartsWith("machine_error"));
  ASSERT_TRUE(Eventually([&] { return !in_service_; }));
  LeaseTrial(0);
  EXPECT_EQ(releases_, 1);
  std::filesystem::create_directory(scratch_);
  ASSERT_TRUE(Eventually([&] { return in_service_.load(); }));
  EXPECT_EQ(Verdict(Trial(0)), "ok: ");
}

class ProgramTest : public NodeTest {
 protected:
  // The build leaves p in the file `built`, which the run finds in $p. Both add a line to the log.
  void SetProgram(const std::string& run, const std::string& more = "") {
    const std::string log = log_.string();
    SetJob(R"(command {
                build {arguments: ["sh", "-c", "echo build >>)" +
           log + R"(; echo {p} >built"]}
                build {arguments: ["sh", "-c", "test {p} != 4 || ! echo 'x.c:3: error: no'"]}
                files {path: "run.sh" executable: true
                       content: "#!/bin/sh\np=$(cat built); echo run >>)" +
           log + "; " + run + R"("}
                run {arguments: "./run.sh"}}
              parameters {)" +
           kValuesOfP + "} " + more);
  }

  v1::Report Final(const std::vector<int>& contenders, std::chrono::nanoseconds max_time) {
    v1::Lease lease = LeaseOn({Values()});
    for (const int p : contenders) *lease.mutable_final()->add_contenders() = ConfigOf(p);
    *lease.mutable_final()->mutable_max_time() = ToProto(max_time);
    pipeline_->Accept(lease);
    return AwaitReport(lease.id());
  }

  const std::filesystem::path log_ = home_.path() / "log";
};

TEST_F(ProgramTest, OneBuildAndOneRunServeEveryWorkload) {
  StartAgent();
  SetProgram(R"(for n in 1 2; do printf '{\"n\": %s, \"time_ms\": %s}\\n' $n $n$p; done)",
             kTwoSizes);
  EXPECT_EQ(Trial(0, Size(1)).time_ms(), 10);
  EXPECT_EQ(Trial(3, Size(1)).time_ms(), 13);
  const v1::Measurement other = Trial(3, Size(2));
  EXPECT_EQ(other.time_ms(), 23);
  EXPECT_EQ(other.baseline_ms(), 20);
  EXPECT_EQ(ReadFile(log_), "build\nrun\nbuild\nrun\n");
}

TEST_F(ProgramTest, EachFailureGetsItsStatus) {
  StartAgent();
  SetProgram(R"(case $p in 0) echo '{\"time_ms\": 1}';; 1) echo oops >&2; exit 3;;)"
             R"( 2) echo '{\"time_ms\": 0}';; 3) echo '{\"wrong\": \"sum\"}';; esac)");
  EXPECT_EQ(Verdict(Trial(1)), "crashed: the program ended with exit status 3:\noops\n");
  EXPECT_EQ(Verdict(Trial(2)), "bad_timing: the program reported a time of 0 ms");
  EXPECT_EQ(Verdict(Trial(3)), "wrong_result: the program reported: sum");
  EXPECT_THAT(Verdict(Trial(4)), AllOf(StartsWith("compile_error"), HasSubstr("x.c:3: error: no")));
}

TEST_F(ProgramTest, AKillFromOutsideIsNotHeldAgainstAConfig) {
  StartAgent();
  const std::string once = "mkdir " + home_.path().string();
  SetProgram("test $p = 1 && kill -KILL $$; " + once +
             R"(/ran && kill $$; echo '{\"time_ms\": 1}')");
  EXPECT_EQ(Verdict(Trial(0)), "ok: ");
  const v1::Measurement killed = Trial(1);
  EXPECT_THAT(Verdict(killed), StartsWith("crashed"));
  EXPECT_TRUE(killed.blameless());
  const std::string log = ReadFile(log_);
  (void)Trial(1);
  EXPECT_NE(ReadFile(log_), log);

  SetJob("command {build {arguments: ['sh', '-c', '" + once +
         "/built && kill $$; true']} run {arguments: './unbuilt'}} parameters {" + kValuesOfP +
         "}");
  EXPECT_THAT(Verdict(Trial(0)), StartsWith("launch_error"));
}

TEST_F(ProgramTest, AProgramThatHangsTimesOut) {
  StartAgent();
  SetProgram("sleep 100 & wait", "measure {timeout {nanos: 100000000}}");
  EXPECT_THAT(Verdict(Trial(0)), StartsWith("timeout: the program ran for longer than 0.1 s"));
}

TEST_F(ProgramTest, NothingThatAProgramStartsOutlivesIt) {
  StartAgent();
  const std::string pid_file = home_.path() / "pid";
  SetProgram("setsid sleep 1000 & echo $! >" + pid_file +
             R"($p; sleep 0.1; test $p = 0 || sleep 1000; echo '{\"time_ms\": 1}')");
  const auto stray = [&](const char* p) { return std::stoi(ReadFile(pid_file + p)); };
  EXPECT_EQ(Verdict(Trial(0)), "ok: ");
  EXPECT_NE(kill(stray("0"), 0), 0);

  const v1::LeaseId hanging = LeaseTrial(1);
  ASSERT_TRUE(Eventually([&] {
    return std::filesystem::exists(pid_file + "1") && !ReadFile(pid_file + "1").empty();
  }));
  pipeline_->Revoke(hanging);
  EXPECT_TRUE(Eventually([&] { return kill(stray("1"), 0) != 0; }));
}

TEST_F(ProgramTest, TellsTheNodesFaultsFromTheConfigs) {
  StartAgent();
  const auto verdict = [&](const std::string& build, const std::string& run) {
    SetJob("command {build {arguments: [" + build + "]} run {arguments: " + run +
           "}} parameters {" + kValuesOfP + "}");
    return Verdict(Trial(0));
  };
  EXPECT_EQ(verdict("'no-such-tool'", "'true'"),
            "machine_error: cannot run no-such-tool: it is not on PATH");
  EXPECT_THAT(verdict("'sh', '-c', 'echo No space left on device; false'", "'true'"),
              StartsWith("machine_error: sh ended with exit status 1"));
  EXPECT_EQ(verdict("'true'", "'./unbuilt'"),
            "launch_error: cannot run ./unbuilt: No such file or directory");
}

TEST_F(ProgramTest, AFinalRunsItsContendersAfresh) {
  StartAgent();
  SetProgram(R"(printf '{\"time_ms\": %s}' 1$p)");
  const v1::Report report = Final({0, 4, 2}, std::chrono::nanoseconds(1));
  EXPECT_EQ(report.outcomes(1).measurements(0).status(), v1::TRIAL_STATUS_COMPILE_ERROR);
  const v1::Measurement& last = report.outcomes(2).measurements(0);
  EXPECT_EQ(last.time_ms(), 12);
  EXPECT_EQ(last.baseline_ms(), 10);
  EXPECT_EQ(last.sample_count(), 3);  // However little time there is.
  EXPECT_EQ(std::ranges::count(ReadFile(log_), 'r'), 2 * 3);
}

TEST_F(ProgramTest, AFinalSaysThatEmptyOutputsVerifyNothing) {
  StartAgent();
  const auto unverified = [&](const std::string& text) {
    SetJob(R"(command {outputs {file: "out"} run {arguments: ["sh", "-c", "echo )" + text +
           R"( >out; echo '{\"time_ms\": 1}'"]}} parameters {)" + kValuesOfP + "}");
    return Final({0, 1}, std::chrono::nanoseconds(1)).outcomes(1).measurements(0).unverified();
  };
  EXPECT_EQ(unverified(""), "out is empty");
  EXPECT_EQ(unverified("7"), "");
}

TEST_F(ProgramTest, AFinalGoesOnOnlyWhileItIsCloseAndGivesTheMedianOfEachMetric) {
  StartAgent();
  SetProgram(R"(echo >>runs; printf '{\"time_ms\": 1%s, \"run\": %s}' $((p / 2)) $(wc -l <runs))");
  const v1::Measurement clear = Final({0, 2}, std::chrono::hours(1)).outcomes(0).measurements(0);
  EXPECT_EQ(clear.sample_count(), 5);
  EXPECT_EQ(clear.metrics().at("run"), 3);
  EXPECT_EQ(Final({0, 1}, std::chrono::hours(1)).outcomes(0).measurements(0).sample_count(), 25);
}

}  // namespace
}  // namespace tunefleet::agent
