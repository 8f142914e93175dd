// What one run on the job's own data cannot show, and what one config leaves to the next.

#include <fmt/core.h>

#include "core/wire/values.h"
#include "tests/agent/runner/tuning.h"

namespace tunefleet::agent {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::chrono::milliseconds kBriefFinal{30};

auto Refused(const std::string& message) { return Ends("wrong_result", message); }

// y[i] = `element`, for each i below `end`. `rest` is more of the job file.
JobFiles Mapping(const std::string& element, const std::string& x_keys = "",
                 const std::string& end = "n", const std::string& rest = "") {
  return HostJob(fmt::format("float run(float* y, const float* x, int n) {{"
                             "for (int i = 0; i < {}; ++i) y[i] = {}; return 10 - v; }}",
                             end, element),
                 fmt::format("workloads: {{n: [1024]}}\nmeasure: {{timer: returned}}\narguments:\n"
                             "- {{name: y, type: float, size: n, access: write}}\n"
                             "- {{name: x, type: float, size: n{}}}\n"
                             "- {{name: n, type: int32, value: n}}\n{}",
                             x_keys, rest));
}

// As "37 ok, 1025 wrong_result".
std::string NeighboursIn(const v1::Measurement& result) {
  std::string text;
  for (const v1::NeighbourCheck& check : result.neighbours()) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ",
                        ToText(FromProto(check.workload()).at("n")), ToWord(check.status()));
  }
  return text;
}

constexpr char kRectifier[] = "v ? x[i] : fmaxf(x[i], 0)";

TEST(OtherData, ShowAFaultThatPositiveInputsHide) {
  Tuning tuning(Mapping(kRectifier));
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1), 10.0), Refused(R"(^with inputs from -1 to 1, y\[)"));
  EXPECT_THAT(tuning.Try(V(2), 1.0), RanWell());  // It would not lead.
  EXPECT_THAT(tuning.Final({V(0), V(2)}, kBriefFinal),
              ElementsAre(RanWell(), Refused("from -1 to 1")));
}

TEST(OtherData, KeepToARangeThatTheJobGives) {
  EXPECT_THAT(
      Tuning(Mapping(kRectifier, ", fill: {random: [0, 1]}")).Final({V(0), V(1)}, kBriefFinal),
      Each(RanWell()));
}

TEST(OtherData, AreSkippedIfTheBaselineCannotTakeThem) {
  EXPECT_THAT(
      Tuning(Mapping("x[i] < 0 ? (abort(), 0) : x[i] + 1")).Final({V(0), V(1)}, kBriefFinal),
      Each(RanWell()));
}

TEST(OtherData, AreGivenToTheReference) {
  JobFiles job =
      Mapping("v ? fmaxf(x[i], 0) : x[i]", "", "n", "verify: {reference: {file: r.c, entry: r}}");
  job["r.c"] = "void r(float* y, float* x, int n) { while (n--) y[n] = x[n] > 0 ? x[n] : 0; }";
  EXPECT_THAT(Tuning(job).Final({V(0), V(1)}, kBriefFinal),
              ElementsAre(Refused("the reference has"), RanWell()));
}

// `body` sets y[0] from the 64 elements of x.
JobFiles Reduction(const std::string& type, const std::string& body,
                   const std::string& x_keys = "") {
  return HostJob(
      fmt::format("float run({0}* y, const {0}* x) {{ {1}; return 10 - v; }}", type, body),
      fmt::format("measure: {{timer: returned}}\narguments:\n"
                  "- {{name: y, type: {0}, size: 1, access: write}}\n"
                  "- {{name: x, type: {0}, size: 64{1}}}",
                  type, x_keys));
}

TEST(OtherData, ShowAMaximumThatStartsFromZero) {
  const std::string body = "*y = v ? 0 : x[0]; for (int i = 0; i < 64; ++i) *y = fmaxf(*y, x[i])";
  EXPECT_THAT(Tuning(Reduction("float", body)).Final({V(0), V(1)}, kBriefFinal),
              ElementsAre(RanWell(), Refused("^with inputs from -1 to 0")));
  EXPECT_THAT(
      Tuning(Reduction("float", body, ", fill: {random: [0, 1]}")).Final({V(0), V(1)}, kBriefFinal),
      Each(RanWell()));
}

TEST(OtherData, HaveNoNegativeIndices) {
  EXPECT_THAT(Tuning(Reduction("int",
                               "int bins[300] = {0}; *y = 0; for (int i = 0; i < 64; ++i) "
                               "*y += i * ++bins[100 + (v ? x[i] & 127 : x[i])]"
                               "+ (v ? x[i] >> 1 : x[i] / 2)"))
                  .Final({V(0), V(1)}, kBriefFinal),
              Each(RanWell()));
}

TEST(OtherData, MayLeaveAnOutputUnwritten) {
  JobFiles job = HostJob(R"(void run(float* out, int* count, const float* x) {
    *count = 0;
    for (int i = 0; i < 64; ++i) if (x[i] > 0.5f) out[(*count)++] = x[i]; })",
                         R"(arguments:
  - {name: out, type: float, size: 64, access: write}
  - {name: count, type: int32, size: 1, access: write}
  - {name: x, type: float, size: 64}
verify: {reference: {file: r.c, entry: r, arguments: [count, x]}})");
  job["r.c"] =
      "void r(int* n, float* x) { *n = 0; for (int i = 0; i < 64; ++i) *n += x[i] > 0.5f; }";
  EXPECT_THAT(Tuning(job).Final({V(0), V(1)}, kBriefFinal), Each(RanWell()));
}

// The place of each row's largest `value`. Config 1 takes the last of equals, and 2 starts from 0.
JobFiles Argmax(const std::string& value) {
  return HostJob(fmt::format(R"(void run(int* y, const float* all) {{
    for (int row = 0; row < 8; ++row) {{
      float most = v == 2 ? 0 : -9;
      y[row] = 0;
      for (int i = 0; i < 64; ++i) {{
        const float x = all[64 * row + i], value = {};
        if (value > most || (v == 1 && value == 0 && most == 0)) most = value, y[row] = i;
      }}
    }} }})",
                             value),
                 R"(arguments:
  - {name: y, type: int32, size: 8, access: write}
  - {name: all, type: float, size: 512})");
}

TEST(OtherData, LetConfigsBreakTiesThatAreInEveryRow) {
  EXPECT_THAT(Tuning(Argmax("fmaxf(x, 0)")).Final({V(0), V(1)}, kBriefFinal), Each(RanWell()));
  EXPECT_THAT(Tuning(Argmax("x")).Final({V(0), V(2)}, kBriefFinal),
              ElementsAre(RanWell(), Refused("^with inputs from -1 to 0")));
}

TEST(OtherData, ShowAnInputThatIsKeptFromAnEarlierCall) {
  const std::string body =
      "static const float* seen; static float kept; "
      "if (!v || seen != x) kept = x[5]; seen = x; *y = 2 * kept";
  const auto keeps = Refused("^after a call with other inputs");
  EXPECT_THAT(Tuning(Reduction("float", body)).Final({V(0), V(1)}, kBriefFinal),
              ElementsAre(RanWell(), keeps));
  EXPECT_THAT(Tuning(Reduction("float", body)).Final({V(1), V(0)}, kBriefFinal),
              ElementsAre(keeps, RanWell()));
  EXPECT_THAT(Tuning(Reduction("float", body, ", fill: i")).Final({V(0), V(1)}, kBriefFinal),
              Each(RanWell()));
}

// Only y has an answer. Config 1 is wrong in z, 2 in both, 3 in z for negative inputs, and 4 in z
// at odd sizes.
JobFiles PartlyAnswered(const std::string& verify) {
  JobFiles job = HostJob(R"(void run(float* z, char* y, const float* x, int n) {
    *y = v == 2 ? 'b' : 'a';
    for (int i = 0; i < n; ++i) z[i] = (v == 3 ? fabsf(x[i]) : x[i]) + (v == 1 || v == 2);
    if (v == 4 && n % 2) z[0] = 5; })",
                         fmt::format(R"(workloads: {{n: [128]}}
arguments:
  - {{name: z, type: float, size: n, access: write}}
  - {{name: y, type: int8, size: 1, access: write}}
  - {{name: x, type: float, size: n}}
  - {{name: n, type: int32, value: n}}
verify: {})",
                                     verify));
  job["y.bin"] = "a";
  job["r.c"] = "void r(char* y) { *y = 'a'; }";
  return job;
}

constexpr char kPartialReference[] = "{reference: {file: r.c, entry: r, arguments: [y]}}";

TEST(UnansweredOutputs, AreComparedWithTheBaselines) {
  for (const char* verify : {kPartialReference, "{expected: {y: y.bin}}"}) {
    SCOPED_TRACE(verify);
    Tuning tuning(PartlyAnswered(verify));
    EXPECT_THAT(tuning.Try(V(2)), Refused(R"(^y\[0\] .* the (reference|expected))"));
    ASSERT_THAT(tuning.Try(V(0)), RanWell());
    const v1::Measurement in_z = tuning.Try(V(1));
    EXPECT_THAT(in_z, Refused(R"(^z\[0\] .* the baseline)"));
    EXPECT_TRUE(in_z.disagrees());
    const v1::Measurement in_both = tuning.Try(V(2));
    EXPECT_THAT(in_both, Refused(R"(^y\[0\])"));
    EXPECT_FALSE(in_both.disagrees());
  }
}

TEST(UnansweredOutputs, AreComparedOnOtherDataAndNeighboursToo) {
  const auto results =
      Tuning(PartlyAnswered(kPartialReference)).Final({V(0), V(3), V(4)}, kBriefFinal);
  ASSERT_THAT(results, ElementsAre(RanWell(), Refused("from -1 to 1, z"), RanWell()));
  EXPECT_THAT(NeighboursIn(results[2]), testing::StartsWith("37 wrong_result"));
}

TEST(UnansweredOutputs, DoNotHideANeighbourWhereAllContradictTheReference) {
  JobFiles job = HostJob("void run(int* y, int* z, int n) { *y = 4; *z = 7; }",
                         R"(workloads: {n: [4]}
arguments:
  - {name: y, type: int32, size: 1, access: write}
  - {name: z, type: int32, size: 1, access: write}
  - {name: n, type: int32, value: n}
verify: {reference: {file: r.c, entry: r, arguments: [y, n]}})");
  job["r.c"] = "void r(int* y, int n) { *y = n; }";
  const auto results = Tuning(job).Final({V(0), V(1)}, kBriefFinal);
  ASSERT_THAT(results, Each(RanWell()));
  EXPECT_THAT(NeighboursIn(results[1]), HasSubstr("3 wrong_result"));
}

TEST(Neighbours, ShowATileThatDoesNotDivideTheSize) {
  const auto results =
      Tuning(Mapping("2 * x[i]", "", "n / v * v")).Final({V(1), V(8)}, kBriefFinal);
  ASSERT_THAT(results, Each(RanWell()));
  EXPECT_THAT(NeighboursIn(results[0]), testing::StartsWith("37 ok"));
  EXPECT_THAT(NeighboursIn(results[1]),
              AllOf(testing::StartsWith("37 wrong_result"), Not(HasSubstr("ok"))));
}

TEST(Neighbours, DoNotTrustABaselineThatSkipsElementsThere) {
  const auto results =
      Tuning(Mapping("2 * x[i]", "", "n / v * v")).Final({V(8), V(4), V(1)}, kBriefFinal);
  EXPECT_THAT(NeighboursIn(results[0]), testing::StartsWith("37 wrong_result"));
  EXPECT_THAT(NeighboursIn(results[1]), testing::StartsWith("37 wrong_result"));
  EXPECT_THAT(NeighboursIn(results[2]), testing::StartsWith("37 ok"));
}

TEST(Neighbours, KeepToTheConstraints) {
  const auto results = Tuning(Mapping("2 * x[i]", "", "n / v * v", "constraints: [n % 4 == 0]"))
                           .Final({V(1), V(4), V(8)}, kBriefFinal);
  EXPECT_EQ(NeighboursIn(results[1]), "40 ok, 44 ok");
  EXPECT_EQ(NeighboursIn(results[2]), "40 ok, 44 wrong_result");
}

TEST(OtherData, ShowAMaximumThatSkipsItsTail) {
  const auto final = [](int n) {
    return Tuning(HostJob("void run(float* y, const float* x, int n) { *y = x[0];"
                          "for (int i = 0; i < n / v * v; ++i) *y = fmaxf(*y, x[i]); }",
                          fmt::format(R"(workloads: {{n: [{}]}}
arguments:
  - {{name: y, type: float, size: 1, access: write}}
  - {{name: x, type: float, size: n}}
  - {{name: n, type: int32, value: n}})",
                                      n)))
        .Final({V(1), V(4)}, kBriefFinal)[1];
  };
  EXPECT_THAT(final(1001), Refused("from -1 to 1"));
  EXPECT_THAT(NeighboursIn(final(1024)), testing::StartsWith("37 wrong_result"));
}

TEST(OtherData, HaveBytesOfAnyValue) {
  Tuning tuning(HostJob(R"(void run(uint8_t* y, const uint8_t* x) {
    for (int i = 0; i < 64; ++i) y[i] = v || x[i] < 128 ? 2 * x[i] : 255; })",
                        R"(arguments:
    - {name: y, type: uint8, size: 64, access: write}
    - {name: x, type: uint8, size: 64})"));
  EXPECT_THAT(tuning.Final({V(0), V(1)}, kBriefFinal),
              ElementsAre(RanWell(), Refused("bytes of any value")));
}

TEST(Neighbours, MakeAllSizesOddTogetherAndKeepASmallFile) {
  JobFiles job = HostJob(
      "void run(float* y, const char* w, int count) {"
      "for (int i = 0; i < count / v * v; ++i) y[i] = w[i % 3]; }",
      R"(workloads: {m: [64], n: [64]}
arguments:
  - {name: y, type: float, size: m * n, access: write}
  - {name: w, type: int8, file: w.bin}
  - {name: count, type: int32, value: m * n})");
  job["w.bin"] = "abc";
  EXPECT_THAT(NeighboursIn(Tuning(job).Final({V(1), V(4)}, kBriefFinal)[1]),
              HasSubstr("5 wrong_result"));
}

TEST(Baseline, ThatDisagreesWithItselfIsCalledARace) {
  EXPECT_THAT(Tuning(Mapping("x[i] + (i == 5 ? ({ static int runs; ++runs; }) : 0)")).Try(V(0)),
              Refused("disagrees with itself.*race.*uninitialised"));
}

TEST(Baseline, IsVerifiedAgainBeforeAnotherConfigIsBlamed) {
  // It reads what only a scrambled heap holds.
  Tuning tuning(
      HostJob("void run(float* y) { volatile unsigned* t = malloc(4096); *y = v ? 5 : t[99] == "
              "0xfefefefe; }",
              "arguments: [{name: y, type: float, size: 1, access: write}]\n"
              "measure: {samples: 1}"));
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  const v1::Measurement trial = tuning.Try(V(1));
  EXPECT_THAT(trial, Refused("disagrees with itself"));
  EXPECT_TRUE(trial.blameless());
}

TEST(Baseline, MayBeTheOneThatLeavesElementsAlone) {
  Tuning tuning(
      HostJob("void run(float* y) { for (int i = 0; i < 8 + (v > 0); ++i) y[i] *= 2 + v / 2; }",
              "arguments: [{name: y, type: float, size: 9, access: read_write}]"));
  ASSERT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_EQ(tuning.Try(V(1)).metrics().at("overwritten_elements"), 1);
  EXPECT_FALSE(tuning.Try(V(2)).metrics().contains("overwritten_elements"));
}

TEST(Finalists, AreUnverifiedIfAnyOfTheirWorkCannotBeSeen) {
  const auto unverified = [](const std::string& update) {
    const std::string job = R"(arguments:
    - {name: y, type: float, size: 1, access: write}
    - {name: w, type: float, size: 1, access: read_write, fill: 1})";
    return Tuning(HostJob("void run(float* y, float* w) { *y = 3; " + update + " }", job))
        .Final({V(0)}, kBriefFinal)[0]
        .unverified();
  };
  EXPECT_THAT(unverified(""), IsEmpty());
  EXPECT_THAT(unverified("*w += 2e-7f;"), HasSubstr("changes w by less than is tolerated"));
}

TEST(SharedBuffers, MakeAConfigThatIsWrongInPlaceWrong) {
  Tuning tuning(HostJob(R"(void run(float* y, const float* x) {
    for (int j = 0; j < 99; ++j) { int i = v ? j : 98 - j; y[i] = x[i] + 1; } })",
                        R"(arguments:
    - {name: y, type: float, same_as: x, offset: 1, access: write}
    - {name: x, type: float, size: 100})"));
  EXPECT_THAT(tuning.Try(V(0)), RanWell());
  EXPECT_THAT(tuning.Try(V(1)), Refused(R"(^y\[1\])"));
}

struct Legacy {
  const char* name;
  const char* leave;   // What config 1 does.
  const char* notice;  // True if it has been done in this process.
};

class Legacies : public testing::TestWithParam<Legacy> {};

TEST_P(Legacies, ReachNoOtherConfig) {
  Tuning tuning(HostJob(fmt::format(R"(#include <locale.h>
    #include <omp.h>
    #include <sys/resource.h>
    #include <sys/stat.h>
    static int rounds_up(void) {{ volatile float one = 1; return one + 1e-9f > 1; }}
    float run(int* y) {{
      *y = 7;
    #if v == 1
      {};
      return 2;
    #else
      return ({{ {}; }}) ? 1 : 3;
    #endif
    }})",
                                    GetParam().leave, GetParam().notice),
                        "arguments: [{name: y, type: int32, size: 1, access: write}]\n"
                        "measure: {timer: returned}"));
  for (const int v : {0, 1, 2}) EXPECT_EQ(tuning.Try(V(v)).time_ms(), v == 1 ? 2 : 3);
  const auto results = tuning.Final({V(0), V(1), V(2)}, kBriefFinal);
  for (const int v : {0, 2}) EXPECT_THAT(results[v].samples_ms(), AllOf(Not(IsEmpty()), Each(3)));
}

constexpr Legacy kLegacies[] = {
    {"ThreadCount", "omp_set_num_threads(77)", "omp_get_max_threads() == 77"},
    {"Variable", R"(setenv("QUICK", "1", 1))", R"(getenv("QUICK"))"},
    {"File", R"(fclose(fopen("quick", "w")))", R"(access("quick", F_OK) == 0)"},
    {"Rounding", "fesetround(FE_UPWARD)", "rounds_up()"},
    {"RoundingInThePool",
     R"x(_Pragma("omp parallel num_threads(2)") if (omp_get_thread_num()) fesetround(FE_UPWARD))x",
     R"x(int up = 0; _Pragma("omp parallel num_threads(2) reduction(|:up)") up |= rounds_up(); up)x"},
};

INSTANTIATE_TEST_SUITE_P(Host, Legacies, testing::ValuesIn(kLegacies),
                         [](const auto& test) { return test.param.name; });

TEST(Legacy, NoStaticVariableOutlivesItsConfig) {
  JobFiles job = HostJob(
      "float run(int* y, int v) { static int first; if (!first) first = v; *y = 7; return first; }",
      "");
  job["job.yaml"] = R"(
kernel: {file: run.c, entry: run}
parameters: {v: {values: [1, 2], as: none}}
arguments: [{name: y, type: int32, size: 1, access: write}, {name: v, type: int32, value: v}]
measure: {timer: returned})";
  Tuning tuning(job);
  for (const int v : {1, 2}) EXPECT_EQ(tuning.Try(V(v)).time_ms(), v);
}

TEST(Legacy, NoResultIsLeftOnTheHeap) {
  // Config 1 forgets to compute what it finds in freed memory.
  Tuning tuning(HostJob(R"(void run(float* y, const float* x) {
    volatile float* t = malloc(8192);
    for (int i = 0; i < 2048; ++i) if (!v || i < 1024) t[i] = 2 * x[i];
    for (int i = 0; i < 2048; ++i) y[i] = t[i];
    free((void*)t); })",
                        R"(arguments:
    - {name: y, type: float, size: 2048, access: write}
    - {name: x, type: float, size: 2048})"));
  EXPECT_THAT(tuning.Final({V(0), V(1)}, kBriefFinal), ElementsAre(RanWell(), Refused("")));
}

}  // namespace
}  // namespace tunefleet::agent
