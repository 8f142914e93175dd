#include <fmt/core.h>

#include <array>

#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

// y = -(2x + 1) in `type`, after which the configs other than 0 do `then`.
JobFiles Scaling(const std::string& type, const std::string& then, const std::string& y_keys = "",
                 int n = 1000) {
  return HostJob(fmt::format("void run({0}* y, {0}* x, int n) {{ static int runs; ++runs;"
                             "for (int i = 0; i < n; ++i) y[i] = -(2 * x[i] + 1);"
                             "if (v) {{ {1} }} }}",
                             type, then),
                 fmt::format("arguments:\n"
                             "- {{name: y, type: {0}, size: {2}, access: write{1}}}\n"
                             "- {{name: x, type: {0}, size: {2}}}\n"
                             "- {{name: n, type: int32, value: {2}}}\n",
                             type, y_keys, n));
}

auto Wrong(const std::string& message) { return Ends("wrong_result", message); }

// The trials of configs 1 to `last`, after that of the baseline.
std::vector<v1::Measurement> AfterBaseline(const JobFiles& job, int last) {
  Tuning tuning(job);
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  std::vector<v1::Measurement> trials;
  for (int v = 1; v <= last; ++v) trials.push_back(tuning.Try(V(v)));
  return trials;
}

using testing::ElementsAre;

TEST(Verification, CatchesEachKindOfWrongFloat) {
  for (const char* type : {"float", "double"}) {
    const auto trials = AfterBaseline(Scaling(type, R"(
        if (v == 1) y[5] *= 1.01;
        if (v == 2) y[6] = -y[6];
        if (v == 3) y[7] = -INFINITY;
        if (v == 4) y[999] = NAN;
        if (v == 5) y[-1] = 0;
        if (v == 6) x[n + 100] = 0;
        if (v == 7) y[8] *= 1 + 1e-12;)"),
                                      7);
    EXPECT_THAT(trials, ElementsAre(Wrong(R"(^y\[5\] is -[0-9.]+, but the baseline has -[0-9.]+)"),
                                    Wrong(R"(^y\[6\])"), Wrong(R"(^y\[7\] is -inf)"),
                                    Wrong(R"(^y\[999\] is NaN)"), Wrong("^y .*before the start"),
                                    Wrong(R"(^x .*past the end: x\[1100\])"), RanWell()));
    EXPECT_TRUE(trials[0].disagrees());
    EXPECT_FALSE(trials[3].disagrees());
  }
}

TEST(Verification, ComparesIntegersExactlyUnlessTheyHaveATolerance) {
  EXPECT_THAT(AfterBaseline(Scaling("int", "y[3] += v;"), 1), ElementsAre(Wrong(R"(^y\[3\])")));
  EXPECT_THAT(AfterBaseline(Scaling("int", "y[3] += v;", ", atol: 1"), 2),
              ElementsAre(RanWell(), Wrong(R"(^y\[3\])")));
  EXPECT_THAT(AfterBaseline(HostJob("void run(int64_t* y) { *y = (1LL << 62) + v; }",
                                    "arguments: [{name: y, type: int64, size: 1, access: write}]"),
                            1),
              ElementsAre(Wrong("is 4611686018427387905, but .* 4611686018427387904")));
}

TEST(Verification, SeesAnUnwrittenIntegerWhoseRightValueLooksLikeThePoison) {
  const JobFiles job = HostJob(
      "void run(uint8_t* y) { for (int i = 0; i < 256; ++i) if (v != 1 || i != 0xa5) "
      "y[i] = i; }",
      "arguments: [{name: y, type: uint8, size: 256, access: write}]");
  EXPECT_THAT(AfterBaseline(job, 2),
              ElementsAre(Wrong(R"(y\[165\] was never written)"), RanWell()));
}

TEST(Verification, PassesAReorderedSumThatCancels) {
  const JobFiles job = HostJob(R"(void run(float* y, const float* x) {
    for (int row = 0; row < 256; ++row) {
      float sum = 0;
      for (int i = 0; i < 4096 - (v == 2); ++i) sum += x[row * 4096 + (v ? 4095 - i : i)];
      y[row] = sum;
    } })",
                               R"(arguments:
    - {name: y, type: float, size: 256, access: write}
    - {name: x, type: float, size: 256 * 4096, fill: {random: [-1, 1]}})");
  EXPECT_THAT(AfterBaseline(job, 2), ElementsAre(RanWell(), Wrong(R"(^y\[)")));
}

TEST(Verification, LetsAllLeaveTheSameBorderUnwritten) {
  const JobFiles job =
      HostJob("void run(float* y) { for (int i = v != 2; i < 9 - (v == 3); ++i) y[i] = i; }",
              "arguments: [{name: y, type: float, size: 10, access: write}]");
  EXPECT_THAT(AfterBaseline(job, 3), ElementsAre(RanWell(), Wrong(R"(y\[0\] .* leaves it)"),
                                                 Wrong(R"(y\[8\] was never written)")));
}

TEST(Verification, HasAComparisonForOutputsInAnyOrder) {
  const std::string swap =
      "int t = y[0]; y[0] = y[1]; y[1] = t; if (v > 1) ++y[2];"
      "if (v > 2) --y[3];";
  EXPECT_THAT(AfterBaseline(Scaling("int", swap, ", compare: sorted"), 2),
              ElementsAre(RanWell(), Wrong("once sorted")));
  EXPECT_THAT(AfterBaseline(Scaling("int", swap, ", compare: sum"), 3),
              ElementsAre(RanWell(), Wrong("the sum of y"), RanWell()));
}

TEST(Verification, SeesAnInputThatIsChangedAndChangedBack) {
  EXPECT_THAT(AfterBaseline(Scaling("float",
                                    "if (runs <= 2) { y[0] = -(2 * fabs(x[0]) + 1);"
                                    "x[0] = -x[0]; }"),
                            1),
              ElementsAre(Wrong("read-only input x was changed")));
}

TEST(Verification, FailsAConfigThatGoesWrongInALaterRun) {
  EXPECT_THAT(AfterBaseline(Scaling("float", "if (runs == 4) y[9] = 0;"), 1),
              ElementsAre(Wrong(R"(right at first, but in run 4: y\[9\])")));
}

TEST(Verification, FailsAConfigThatStopsWritingALargeOutput) {
  const JobFiles job =
      HostJob("void run(int* y) { static int runs; if (!v || !runs++) memset(y, 1, 4 << 20); }",
              "arguments: [{name: y, type: int32, size: 2**20, access: write}]");
  EXPECT_THAT(AfterBaseline(job, 1), ElementsAre(Wrong("right at first.*never written")));
}

TEST(Verification, InTheFinalCatchesWhatGoesWrongNowAndThen) {
  // The output is too large to be compared after every sample.
  Tuning tuning(Scaling("float", "if (v == 1 && runs % 3 == 0) y[9] = 0;", "", 250'000));
  EXPECT_THAT(tuning.Final({V(0), V(1), V(2)}, std::chrono::milliseconds(100)),
              ElementsAre(RanWell(), Wrong("right at first"), RanWell()));
}

TEST(Verification, InTheFinalBlamesOnlyTheContenderThatDoesTheDamage) {
  Tuning tuning(Scaling("float", R"(
      if (v == 1 && runs >= 5) x[3] = 9;
      if (v == 2 && runs >= 6) abort();
      if (v == 3 && runs >= 4) y[n] = 0;)"));
  EXPECT_THAT(tuning.Final({V(0), V(1), V(2), V(3), V(4)}, std::chrono::seconds(20)),
              ElementsAre(RanWell(), Wrong("input x was changed"), Ends("crashed", "SIGABRT"),
                          Wrong("past the end"), RanWell()));
}

TEST(Verification, ReportsAReferenceThatIsAllNan) {
  JobFiles job = Scaling("float", "");
  job["job.yaml"] += "verify: {reference: {file: right.c, entry: right}}";
  job["right.c"] = "void right(float* y, float* x, int n) { while (n--) y[n] = 0.f / 0; }";
  EXPECT_THAT(Tuning(job).Try(V(0)), Wrong("y is NaN throughout in the reference"));
}

TEST(Verification, TakesNoBaselineThatIsPlainlyWrong) {
  Tuning tuning(HostJob("void run(float* y) { if (v) *y = v == 1 ? NAN : 1; }",
                        "arguments: [{name: y, type: float, size: 1, access: write}]"));
  EXPECT_THAT(tuning.Try(V(0)), Wrong("never written"));
  EXPECT_THAT(tuning.Try(V(1)), Wrong("NaN"));
  EXPECT_THAT(tuning.Try(V(2)), RanWell());
  EXPECT_THAT(tuning.Try(V(3)), RanWell());
}

TEST(Verification, CanBeTurnedOff) {
  JobFiles job = Scaling("float", "y[0] = NAN; x[1] = 5;");
  job["job.yaml"] += "verify: false";
  EXPECT_THAT(AfterBaseline(job, 1), ElementsAre(RanWell()));
}

TEST(Arguments, OfHalfPrecisionArriveBitForBit) {
  JobFiles job = HostJob(R"(void run(uint16_t* y, uint16_t* h, uint16_t* b, uint16_t hs,
                                     uint16_t bs) {
    y[0] = h[1]; y[1] = b[1]; y[2] = hs; y[3] = bs + v; })",
                         R"(arguments:
    - {name: y, type: uint16, size: 4, access: write}
    - {name: h, type: float16, file: h.bin}
    - {name: b, type: bfloat16, size: 2, fill: i * 1.5}
    - {name: hs, type: float16, value: 0.1}
    - {name: bs, type: bfloat16, value: -2.5}
verify: {expected: {y: y.bin}})");
  job["h.bin"] = "\x11\x11\x01\x7d";  // A signalling NaN, which any conversion would change.
  job["y.bin"] = "\x01\x7d\xc0\x3f\x66\x2e\x20\xc0";
  Tuning tuning(job);
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Wrong(R"(y\[3\] .* the expected file y.bin)"));
}

TEST(Arguments, FromFilesOfAnotherPrecisionAreRounded) {
  JobFiles job = HostJob("void run(float* y, const T* x) { y[0] = x[1]; y[1] = x[0] + v; }",
                         R"(arguments:
    - {name: y, type: float, size: 2, access: write, rtol: 0}
    - {name: x, type: T, file: x.npy}
specialize: {T: [float]}
verify: {expected: {y: y.npy}})");
  const auto doubles = [](std::array<double, 2> numbers) {
    return std::string("\x93NUMPY\x01\x00\x37\x00", 10) +
           "{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}" +
           std::string(reinterpret_cast<const char*>(numbers.data()), sizeof numbers);
  };
  job["x.npy"] = doubles({0.1, -3});
  job["y.npy"] = doubles({-3, 0.1});
  Tuning tuning(job);
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Wrong(R"(y\[1\] .* the expected file y.npy)"));
}

TEST(Arguments, ThatDoNotFitTheSignatureAreALaunchError) {
  Tuning tuning(HostJob("void run(float* y, double a) { *y = a; }", R"(arguments:
    - {name: y, type: float, size: 1, access: write}
    - {name: a, type: int32, value: 1})"));
  EXPECT_THAT(tuning.Try(V(0)), Ends("launch_error", "the job does not fit the kernel: .*\"a\""));
}

TEST(Arguments, AreSharedByStepsAndMayBeLocalMemory) {
  Tuning tuning(JobFiles{{"two.cl", R"(
    __kernel void flip(__global int* t, __global const int* x, __local int* tile) {
      tile[get_local_id(0)] = x[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      t[get_global_id(0)] = tile[3 - get_local_id(0)];
    }
    __kernel void add(__global int* y, __global const int* t) { *y += t[0] + t[4]; })"},
                         {"y.bin", std::string("\x0b\0\0\0", 4)},
                         {"job.yaml", R"(
kernel: {file: two.cl}
parameters: {v: [0]}
arguments:
  - {name: y, type: int32, size: 1, access: read_write, fill: 1}
  - {name: t, type: int32, size: 8, access: scratch}
  - {name: x, type: int32, size: 8, fill: i}
  - {name: tile, type: int32, size: 4, memory: local}
steps:
  - {entry: flip, launch: {block: [4], threads: [8]}, arguments: [t, x, tile]}
  - {entry: add, launch: {block: [1], threads: [1]}, arguments: [y, t]}
verify: {expected: {y: y.bin}})"}});
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
}

}  // namespace
}  // namespace tunefleet::agent
