// Faults that a plain comparison of one run would miss, or charge to the wrong config.

#include <fmt/core.h>

#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Key;
using testing::Not;
using testing::Pair;

constexpr std::chrono::milliseconds kShortFinal{100};
constexpr char kOneInteger[] = "arguments: [{name: y, type: int32, size: 1, access: write}]\n";

auto IsWrong(const std::string& message) { return Ends("wrong_result", message); }

std::map<std::string, double> MetricsOf(const v1::Measurement& measurement) {
  return {measurement.metrics().begin(), measurement.metrics().end()};
}

TEST(BlindSpots, AnOutputThatIsAddedToNeedsAFill) {
  Tuning tuning(HostJob(R"(void run(float* y, float* total) {
    *y = 1;
    if (v) total[0] = 1;
    if (v < 2) total[1] += 2; })",
                        R"(arguments:
    - {name: y, type: float, size: 1, access: write}
    - {name: total, type: float, size: 2, access: write})"));
  EXPECT_THAT(tuning.Try(V(0)), IsWrong("^total.* access: read_write"));
  EXPECT_THAT(tuning.Try(V(1)), IsWrong(R"(^total\[1\] depends .* access: read_write)"));
  EXPECT_THAT(tuning.Try(V(2)), RanWell());
}

TEST(BlindSpots, ElementsThatTheBaselineSkipsAreCounted) {
  Tuning tuning(HostJob(R"(void run(float* y, int* z) {
    for (int i = 0; i < (v ? 100000 : 99997); ++i) y[i] = i;
    *z = v == 2; })",
                        R"(arguments:
    - {name: y, type: float, size: 100000, access: write}
    - {name: z, type: int32, size: 1, access: write})"));
  const v1::Measurement baseline = tuning.Try(V(0));
  EXPECT_THAT(baseline, RanWell());
  EXPECT_THAT(MetricsOf(baseline), Contains(Pair("unwritten_elements", 3)));
  const v1::Measurement whole = tuning.Try(V(1));
  EXPECT_THAT(whole, IsWrong("leaves it unwritten.*access: scratch or compare: none"));
  EXPECT_THAT(MetricsOf(whole), Contains(Pair("overwritten_elements", 3)));
  const v1::Measurement also_wrong = tuning.Try(V(2));
  EXPECT_THAT(also_wrong, IsWrong(R"(^z\[0\])"));
  EXPECT_THAT(MetricsOf(also_wrong), Not(Contains(Key("overwritten_elements"))));
}

TEST(BlindSpots, ALargeOutputIsComparedInItsEarlyRuns) {
  const auto job = [](int n) {
    return HostJob(
        fmt::format("void run(int* y) {{ static int runs; memset(y, 1, 4 * {});"
                    "if (++runs == 3 && v) y[9] = 0; }}",
                    n),
        fmt::format("arguments: [{{name: y, type: int32, size: {}, access: write}}]", n));
  };
  EXPECT_THAT(Tuning(job(1'000'000)).Final({V(0), V(1)}, std::chrono::seconds(1)),
              ElementsAre(RanWell(), IsWrong("in run 3")));
  Tuning tuning(job(50'000));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), IsWrong("in run 3"));
}

TEST(BlindSpots, OutputsOfAnotherSizeAreNeitherEmptyNorNan) {
  Tuning tuning(HostJob("void run(float* y) { if (v < 3) y[0] = 1; if (v == 2) y[2] = NAN; }",
                        "arguments: [{name: y, type: float, size: (v + 1) % 4, access: write}]"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), RanWell());
  EXPECT_THAT(tuning.Try(V(2)), IsWrong(R"(y\[2\] is NaN)"));
  EXPECT_THAT(tuning.Try(V(3)), IsWrong("none can be compared"));
}

TEST(BlindSpots, HalfPrecisionPassesAReorderedSumButNoErrorThroughout) {
  // Every partial sum is rounded to bfloat16.
  Tuning tuning(HostJob(R"(
    static float rounded(float x) {
      uint32_t b; memcpy(&b, &x, 4); b = (b + 0x7fff + (b >> 16 & 1)) & ~0xffffu; memcpy(&x, &b, 4);
      return x;
    }
    void run(uint16_t* y, const float* x) {
      for (int row = 0; row < 256; ++row) {
        float sum = 0;
        for (int i = 0; i < 64; ++i) sum = rounded(sum + x[row * 64 + (v == 1 ? 63 - i : i)]);
        if (v == 2) sum = rounded(sum * 1.03f);
        memcpy(&y[row], (char*)&sum + 2, 2);
      } })",
                        R"(arguments:
    - {name: y, type: bfloat16, size: 256, access: write}
    - {name: x, type: float, size: 256 * 64})"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), RanWell());
  EXPECT_THAT(tuning.Try(V(2)), IsWrong("throughout"));
}

TEST(BlindSpots, OutputsOfAnotherTypeAreConverted) {
  JobFiles job = HostJob("void run(T* y) { y[1] = (T)1 / 3 + v; y[2] = 300; }", "");
  job["job.yaml"] = R"(
kernel: {file: run.c, entry: run}
parameters: {T: [float, double, int], v: [0, 1]}
arguments: [{name: y, type: T, size: 3, access: write}])";
  const auto config = [](const char* type, std::int64_t v) {
    return Values{{"T", std::string(type)}, {"v", v}};
  };
  Tuning tuning(job);
  EXPECT_THAT(tuning.Try(config("float", 0)), RanWell());
  EXPECT_THAT(tuning.Try(config("double", 0)), RanWell());
  EXPECT_THAT(tuning.Try(config("double", 1)), IsWrong(R"(^y\[1\] is 1.33)"));
  EXPECT_THAT(tuning.Try(config("int", 0)), IsWrong("int32 cannot hold"));
}

TEST(BlindSpots, OutputsThatTheReferenceIsNotGivenAreNotCompared) {
  JobFiles job = HostJob("void run(int* y, int* partial) { *partial = 5; *y = 7 + v; }",
                         R"(arguments:
    - {name: y, type: int32, size: 1, access: write}
    - {name: partial, type: int32, size: 1, access: write}
verify: {reference: {file: right.c, entry: right, arguments: [y]}})");
  job["right.c"] = "void right(int* y) { *y = 7; }";
  Tuning tuning(job);
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), IsWrong(R"(^y\[0\] is 8)"));
}

TEST(BlindSpots, IntegerSumsWrapAtTheirWidth) {
  Tuning tuning(HostJob(R"(void run(uint32_t* y, uint8_t* flags) {
    y[0] = v ? 3000000000u : 3000000000u + 2000000000u;
    y[1] = v ? 2000000000u : 0;
    for (int i = 0; i < 512; ++i) flags[i] = v < 2 || i < 256; })",
                        R"(arguments:
    - {name: y, type: uint32, size: 2, access: write, compare: sum}
    - {name: flags, type: uint8, size: 512, access: write, compare: sum})"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), RanWell());
  EXPECT_THAT(tuning.Try(V(2)), IsWrong("the sum of flags"));
}

TEST(BlindSpots, AnOpenClOptionMayHoldASpace) {
  Tuning tuning(JobFiles{{"k.cl", "__kernel void k(__global int* y) { *y = (E)-1 > 0 ? A : 0; }"},
                         {"y.bin", std::string("\x03\0\0\0", 4)},
                         {"job.yaml", R"(
kernel: {file: k.cl, entry: k, options: ["-DE=unsigned int -D A=1 + 2"]}
parameters: {v: [0]}
launch: {block: [1], threads: [1]}
arguments: [{name: y, type: int32, size: 1, access: write}]
verify: {expected: {y: y.bin}})"}});
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

TEST(BlindSpots, ARareCrashIsNotExcusedByOneRetry) {
  Tuning tuning(
      HostJob(R"(float run(int* y) { static int runs; *y = 7;
    if (!v) getenv("USED")[0] = '1';
    if (v && (getenv("USED")[0] == '1' || ++runs == 40)) abort();
    return 1 + v; })",
              std::string(kOneInteger) + "measure: {timer: returned}\nenvironment: {USED: '0'}"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1), 1.0), Ends("crashed", "SIGABRT"));
}

TEST(BlindSpots, AThreadThatIsLeftRunningHarmsNoOther) {
  Tuning tuning(HostJob(R"(#include <pthread.h>
    static void* meddle(void* y) { for (;; usleep(50)) *(volatile int*)y = 7; }
    void run(int* y) {
      static pthread_t thread;
      if (v == 1 && !thread) pthread_create(&thread, 0, meddle, y);
      *y = 7;
      if (v != 1) { *y = 3; usleep(1000); *y += 4; }
    })",
                        kOneInteger));
  for (const int v : {0, 1, 2}) EXPECT_THAT(tuning.Try(V(v)), RanWell());
  EXPECT_THAT(tuning.Final({V(0), V(1), V(2)}, kShortFinal), testing::Each(RanWell()));
}

TEST(BlindSpots, OpenMpsPoolCostsNoWorker) {
  Tuning tuning(HostJob(R"(void run(int* y) {
    *y = getpid();
    #pragma omp parallel num_threads(2 + v)
    usleep(1);
    })",
                        std::string(kOneInteger) + "measure: {samples: 1}"));
  for (const int v : {0, 1}) EXPECT_THAT(tuning.Try(V(v)), RanWell());
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

TEST(BlindSpots, ACrashInTheFinalIsChargedOnlyToOneThatCrashesAlone) {
  Tuning tuning(HostJob(R"(void run(int* y) { static int runs; *y = 7;
    if (v == 1) getenv("TRAP")[0] = '1';
    if ((v == 2 && getenv("TRAP")[0] == '1') || (v == 3 && ++runs == 5)) abort(); })",
                        std::string(kOneInteger) + "environment: {TRAP: '0'}"));
  EXPECT_THAT(tuning.Final({V(0), V(1), V(2), V(3)}, std::chrono::seconds(2)),
              ElementsAre(RanWell(), RanWell(), RanWell(), Ends("crashed", "SIGABRT")));
}

TEST(BlindSpots, DamageInTheFinalIsNotForgivenForComingLater) {
  // Config 1 overruns in its third run, and once the final has started over, in its thirtieth.
  Tuning tuning(HostJob(
      R"(float run(int* y) { static int runs; *y = 7;
    if (v == 2) getenv("FIRST_WORKER")[0] = '1';
    if (v == 1 && ++runs == (getenv("FIRST_WORKER")[0] == '1' ? 3 : 30)) y[1] = 0;
    return 1 + v; })",
      std::string(kOneInteger) + "measure: {timer: returned}\nenvironment: {FIRST_WORKER: '0'}"));
  for (const int v : {0, 2}) ASSERT_THAT(tuning.Try(V(v)), RanWell());
  EXPECT_THAT(tuning.Final({V(0), V(1)}, std::chrono::seconds(20)),
              ElementsAre(RanWell(), IsWrong("past the end")));
}

}  // namespace
}  // namespace tunefleet::agent
