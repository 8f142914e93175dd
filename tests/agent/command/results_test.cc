#include "agent/command/results/results.h"

#include <gmock/gmock.h>

#include "core/base/error.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

using State = ProgramResult::State;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

struct Query {
  Values workload{};
  std::string benchmark{};
  Values config{};
  std::string format{};
  std::filesystem::path folder{};
  std::string time{};
  std::string unit{};
};

ProgramResult Read(std::string_view text, const Query& query = {}) {
  Values given = query.workload;
  given.insert(query.config.begin(), query.config.end());
  const auto results =
      ReadResults(text, {query.format, given, {query.folder}, query.time, query.unit});
  return ChooseResult(results, query.benchmark, query.workload, query.config);
}

std::string Refusal(std::string_view text, const Query& query = {}) try {
  return "accepted " + Read(text, query).name;
} catch (const Error& error) {
  return error.what();
}

Values Size(std::int64_t n) { return {{"n", n}}; }

TEST(PlainJsonTest, ATimeIsANumberOrSamplesInAnyUnit) {
  EXPECT_THAT(Read(R"({"time_ms": 1.5})").samples_ms, ElementsAre(1.5));
  EXPECT_THAT(Read(R"({"time_ms": [3, 1, 2]})").samples_ms, ElementsAre(3, 1, 2));
  EXPECT_THAT(Read(R"({"time_s": 2})").samples_ms, ElementsAre(2000));
  EXPECT_THAT(Read(R"({"elapsed_us": 500, "iterations": 9})").samples_ms, ElementsAre(0.5));
}

TEST(PlainJsonTest, SectionsAddUpAndBecomeMetrics) {
  for (const char* text : {R"({"sections": {"halo": 1, "sweep": 4}})",
                           R"({"sections": {"halo_us": 1000, "sweep_ms": 4}})"}) {
    EXPECT_THAT(Read(text).samples_ms, ElementsAre(5)) << text;
    EXPECT_THAT(Read(text).metrics, ElementsAre(Pair("halo_ms", 1), Pair("sweep_ms", 4))) << text;
    EXPECT_THAT(Read(text, {.benchmark = "sw*"}).samples_ms, ElementsAre(4)) << text;
    EXPECT_THAT(Refusal(text, {.benchmark = "io"}), HasSubstr("only halo, sweep"));
  }
  EXPECT_THAT(Read(R"({"sections": {"a": [1, 2], "b": [10, 20]}})").samples_ms,
              ElementsAre(11, 22));
  EXPECT_THAT(Read(R"({"sections": {"a": [1, 2, 9], "b": 10}})").samples_ms, ElementsAre(12));
  EXPECT_THAT(Read(R"({"total_ms": 7, "halo_ms": 1})").samples_ms, ElementsAre(7));
  EXPECT_THAT(Read(R"({"total": 7, "sections": {"a": 1}})").samples_ms, ElementsAre(7));
  EXPECT_THAT(Read(R"({"stddev_ms": 7, "sections": {"a": 1}})").samples_ms, ElementsAre(1));
}

TEST(PlainJsonTest, ATimeThatIsNotNamedIsRefused) {
  for (const char* text :
       {R"({"elapsed": 2.0, "gflops": 50})", R"({"halo": 1, "sweep": 4})",
        R"({"halo_us": 1000, "sweep_ms": 4})", R"({"gflops": 50})",
        R"({"mean_ms": 2, "stddev_ms": 1})", R"({"total": 900, "solve": 2})",
        R"({"total": 7, "halo_ms": 1})", R"({"gb_s": 200, "solve": 2})", R"({"tokens_s": 200})",
        R"({"timeout_s": 30, "solve": 2})", R"({"copy_ms": 1, "wall_time": 2})",
        R"({"stats": {"wall": 2}})", "{\"copy_ms\": 1}\n{\"elapsed\": 2}"}) {
    EXPECT_THROW((void)Read(text), AmbiguousTime) << text;
    EXPECT_THAT(Refusal(text), HasSubstr("`result: {time: KEY, unit: s}`")) << text;
  }
  EXPECT_THAT(Refusal(R"({"n": 1, "a": 2, "b": {"c": [3]}})", {Size(1)}), HasSubstr("(a, b.c)"));
}

TEST(PlainJsonTest, AKeyThatMayBeATimeCountsAtAnyDepth) {
  for (const char* text :
       {R"({"init_ms": 5, "timings": {"solve_ms": 100}})",
        R"({"dt_s": 0.01, "stats": {"wall_ms": 3.2}})", R"({"init_ms": 5, "timings": {"a": 9}})",
        R"({"init_ms": 5, "runs": [{"a": {"elapsed": [9]}}]})",
        "{\"init_ms\": 5}\n{\"stats\": {\"wall_ms\": 9}}"}) {
    EXPECT_THROW((void)Read(text), AmbiguousTime) << text;
  }
  for (const char* text : {R"({"solve_ms": 5, "metrics": {"init_ms": 9}})",
                           R"({"solve_ms": 5, "options": {"timeout_s": 9, "size": 3}})",
                           R"({"time_ms": 5, "timings": {"init_ms": 9}})"}) {
    EXPECT_THAT(Read(text).samples_ms, ElementsAre(5)) << text;
  }
}

TEST(PlainJsonTest, TheJobCanNameTheTime) {
  const char* text = R"({"elapsed": 2, "gflops": 50, "time": 9, "stats": {"wall_us": [500, 250]}})";
  const ProgramResult result = Read(text, {.time = "elapsed", .unit = "s"});
  EXPECT_THAT(result.samples_ms, ElementsAre(2000));
  EXPECT_THAT(result.metrics, testing::Contains(Pair("gflops", 50)));
  EXPECT_THAT(Read(text, {.time = "stats.wall_us"}).samples_ms, ElementsAre(0.5, 0.25));
  EXPECT_THAT(Read(text, {.unit = "s"}).samples_ms, ElementsAre(9000));
  EXPECT_THAT(Refusal(text, {.time = "wall_s"}), HasSubstr(R"(no number "wall_s")"));
  EXPECT_THAT(Read(R"({"halo": 1, "sweep": 4})", {.benchmark = "sweep"}).samples_ms,
              ElementsAre(4));
}

constexpr char kHyperfineCommand[] = R"({"command": "./solve 1", "mean": 1.5, "stddev": 0.7,
  "median": 1.5, "user": 9.0, "system": 0.25, "min": 1.0, "max": 2.0, "times": [1.0, 2.0],
  "exit_codes": [0, 0], "parameters": {"n": "1"}})";

TEST(HyperfineTest, EachRunsWallTimeIsASample) {
  const ProgramResult result = Read(std::string(R"({"results": [)") + kHyperfineCommand + "]}");
  EXPECT_THAT(result.samples_ms, ElementsAre(1000, 2000));
  EXPECT_THAT(result.metrics, ElementsAre(Pair("system_ms", 250), Pair("user_ms", 9000)));
}

TEST(HyperfineTest, CommandsAreToldApartAlsoIfExportedAgain) {
  const std::string start = std::string(R"({"results": [)") + kHyperfineCommand;
  const std::string text = start + "]}\n" + start + R"(, {"command": "./solve 2", "mean": 1,
    "times": [1], "exit_codes": [null], "parameters": {"n": "2"}}]})";
  EXPECT_THAT(Read(text, {Size(1)}).samples_ms, ElementsAre(1000, 2000));
  EXPECT_EQ(Read(text, {.benchmark = "* 2"}).message, "a run ended with a signal");
  EXPECT_THROW((void)Read(text), AmbiguousTime);
}

TEST(PlainJsonTest, OtherNumbersAreMetrics) {
  EXPECT_THAT(Read(R"({"time_ms": 1, "bytes_per_s": 8, "metrics": {"residual": 2}})").metrics,
              ElementsAre(Pair("bytes_per_s", 8), Pair("residual", 2)));
}

TEST(PlainJsonTest, OneRunReportsManyWorkloads) {
  for (const char* text :
       {R"([{"n": 1, "time_ms": 10}, {"n": 2, "time_ms": 20}])",
        R"({"results": [{"workload": {"n": 1}, "time": 10}, {"workload": {"n": 2}, "time": 20}]})",
        "{\"n\": 1, \"solve_ms\": 10}\n{\"n\": 2.0, \"solve_ms\": 20}\n"}) {
    EXPECT_THAT(Read(text, {Size(2)}).samples_ms, ElementsAre(20)) << text;
    EXPECT_THAT(Refusal(text, {Size(3)}), HasSubstr("no result for n=3 among \"n=1\""));
  }
}

TEST(PlainJsonTest, AProgramCanTurnItsConfigDown) {
  EXPECT_EQ(Read(R"({"skipped": "too large"})").state, State::kSkipped);
  EXPECT_EQ(Read(R"({"error": "no memory"})").message, "no memory");
  EXPECT_EQ(Read(R"({"time_ms": 1, "wrong": true})").state, State::kWrong);
  EXPECT_EQ(Read(R"({"time_ms": 1, "wrong": false, "error": ""})").state, State::kMeasured);
}

TEST(ResultsTest, LogLinesAroundTheResultAreIgnored) {
  EXPECT_THAT(Read("starting\n[INFO] go\n[1]\n{oops\n{\"level\": \"info\"}\n{\"step\": 1}\n{\n "
                   "\"time_ms\": 2\n}"
                   "\r\n{done")
                  .samples_ms,
              ElementsAre(2));
  EXPECT_THAT(Read("\xEF\xBB\xBF  {\"time_ms\": 2}").samples_ms, ElementsAre(2));
}

TEST(ResultsTest, SaysWhatIsWrongWithAnOutput) {
  EXPECT_EQ(Refusal(""), "it holds no JSON");
  EXPECT_EQ(Refusal("[INFO] done\n"), "it holds no JSON");
  EXPECT_EQ(Refusal("{}"), "it reports no time");
  EXPECT_THAT(Refusal("{\"results\": [\n  {\"time_ms\": 1},\n"), HasSubstr("it is not JSON"));
  EXPECT_THAT(Refusal(R"({"sections": {"a": "slow"}})"), HasSubstr("\"a\" is not a number"));
  EXPECT_THAT(Refusal(R"({"time_ms": 1})", {.format = "nvbench"}), HasSubstr("not in the format"));
  EXPECT_THAT(Refusal(std::string(100'000, '[') + std::string(100'000, ']')), HasSubstr("deeply"));
}

constexpr char kGoogleBenchmark[] = R"({
  "context": {"num_cpus": 2},
  "benchmarks": [
    {"name": "sort<int>/64", "run_name": "sort<int>/64", "run_type": "iteration",
     "iterations": 9, "real_time": 1000, "time_unit": "us", "items_per_second": 10},
    {"name": "sort<int>/64", "run_name": "sort<int>/64", "run_type": "iteration",
     "iterations": 9, "real_time": 3000, "time_unit": "us", "items_per_second": 30},
    {"name": "sort<int>/64_cv", "run_name": "sort<int>/64", "run_type": "aggregate",
     "aggregate_name": "cv", "real_time": 0.5, "time_unit": "us", "items_per_second": NaN},
    {"name": "sort<int>/128_mean", "run_name": "sort<int>/128", "run_type": "aggregate",
     "aggregate_name": "mean", "real_time": 9, "time_unit": "ms"},
    {"name": "sort<int>/128_median", "run_name": "sort<int>/128", "run_type": "aggregate",
     "aggregate_name": "median", "real_time": 8, "time_unit": "ms"},
    {"name": "scan/n:64/threads:1", "real_time": 6e6, "time_unit": "ns"},
    {"name": "scan/n:64/threads:2", "real_time": 4e6, "time_unit": "ns"},
    {"name": "scan/n:0/threads:1", "error_occurred": true, "error_message": "empty"}
  ]
})";

TEST(GoogleBenchmarkTest, RepetitionsAreSamplesAndCountersAreMetrics) {
  const ProgramResult result = Read(kGoogleBenchmark, {Size(64), "sort"});
  EXPECT_THAT(result.samples_ms, ElementsAre(1, 3));
  EXPECT_THAT(result.metrics, ElementsAre(Pair("items_per_second", 20)));
  EXPECT_THAT(Read(kGoogleBenchmark, {Size(128), "sort"}).samples_ms, ElementsAre(8));
}

TEST(GoogleBenchmarkTest, NamedArgumentsMustAgreeWithTheWorkloadAndTheConfig) {
  const Values two_threads = {{"threads", std::int64_t{2}}};
  EXPECT_THAT(Read(kGoogleBenchmark, {Size(64), "scan", two_threads}).samples_ms,
              ElementsAre(DoubleEq(4)));
  EXPECT_THAT(Refusal(kGoogleBenchmark, {Size(64), "scan"}), HasSubstr("2 results"));
  EXPECT_EQ(Read(kGoogleBenchmark, {Size(0), "scan"}).state, State::kFailed);
}

constexpr char kNvbench[] = R"({"devices": [], "benchmarks": [{
  "name": "copy",
  "axes": [{"name": "T{ct}", "type": "type", "values": [
    {"input_string": "F32", "description": "float"}, {"input_string": "I8", "description": "int8_t"}]}],
  "states": [
    {"name": "T=F32 n=2^4", "device": 0, "is_skipped": false,
     "axis_values": [{"name": "T{ct}", "value": "F32"}, {"name": "n{io}", "value": "16"}],
     "summaries": [
       {"tag": "nv/cold/time/cpu/mean", "data": [{"name": "value", "value": "9"}]},
       {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.002"}]},
       {"tag": "nv/cold/bw/global/bytes_per_second", "data": [{"name": "value", "value": "3e11"}]}]},
    {"name": "T=F32 n=2^5", "device": 0, "is_skipped": false,
     "axis_values": [{"name": "T{ct}", "value": "F32"}, {"name": "n{io}", "value": "32"}],
     "summaries": [
       {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.375"}]},
       {"tag": "nv/json/bin:nv/cold/sample_times",
        "data": [{"name": "filename", "value": "0.bin"}, {"name": "size", "value": "2"}]}]},
    {"name": "T=I8 n=2^4", "device": 0, "is_skipped": true, "skip_reason": "too narrow",
     "axis_values": [{"name": "T{ct}", "value": "I8"}, {"name": "n{io}", "value": "16"}],
     "summaries": null},
    {"name": "T=F32 n=2^4", "device": 1, "is_skipped": true, "axis_values": null}]}]})";

class NvbenchTest : public testing::Test {
 protected:
  NvbenchTest() { WriteSamples(8); }

  void WriteSamples(std::size_t bytes) const {
    const std::string half_and_quarter("\0\0\0\x3f\0\0\x80\x3e", 8);
    WriteFile(folder_.path() / "0.bin", half_and_quarter.substr(0, bytes));
  }

  [[nodiscard]] Query For(const std::string& type, std::int64_t n) const {
    return {.workload = {{"T", type}, {"n", n}}, .folder = folder_.path()};
  }

  TempDir folder_;
};

TEST_F(NvbenchTest, ReadsTheColdGpuTimeAndTheBandwidth) {
  for (const char* type : {"F32", "float"}) {
    const ProgramResult result = Read(kNvbench, For(type, 16));
    EXPECT_THAT(result.samples_ms, ElementsAre(2));
    EXPECT_THAT(result.metrics, ElementsAre(Pair("bytes_per_second", 3e11)));
  }
}

TEST_F(NvbenchTest, PrefersTheSampleFileAndChecksIt) {
  EXPECT_THAT(Read(kNvbench, For("F32", 32)).samples_ms, ElementsAre(500, 250));
  WriteSamples(6);
  EXPECT_THAT(Refusal(kNvbench, For("F32", 32)), HasSubstr("does not hold its 2 samples"));
  std::filesystem::remove(folder_.path() / "0.bin");
  EXPECT_EQ(Refusal(kNvbench, For("F32", 32)), "there is no sample file 0.bin");
}

TEST_F(NvbenchTest, KeepsTheReasonOfASkippedState) {
  const ProgramResult result = Read(kNvbench, For("I8", 16));
  EXPECT_EQ(result.state, State::kSkipped);
  EXPECT_EQ(result.message, "too narrow");
}

}  // namespace
}  // namespace tunefleet::agent
