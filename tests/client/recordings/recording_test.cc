#include "client/recordings/recording.h"

#include <gmock/gmock.h>
#include <zlib.h>

#include "core/base/error.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kCache = R"({
"device_name": "Card \"NaN\" 9", "kernel_name": "scale", "problem_size": [4096, "n"],
"tune_params_keys": ["block", "type"],
"tune_params": {"type": ["float", "half"], "block": [32, 64, 32]},
"objective": "time",
"cache": {
"32,float": {"block": 32, "type": "float", "time": 1.5, "times": [1, 2.0], "compile_time": 800,
             "GFLOP/s": 7, "drift": -2, "gap": NaN, "strategy_time": 3, "timestamp": "then"},
"32,half": {"block": 32, "type": "half", "time": "CompilationFailedConfig"},
"64,float": {"block": 64, "type": "float", "time": 1e20},
"64,half": {"block": 64, "type": "half", "time": 0.1, "__error__": "RuntimeFailedConfig"},
"128,half": {"block": 128, "type": "half", "time": -Infinity}
}})";

class RecordingFile : public testing::Test {
 protected:
  Recording Read(std::string_view bytes) {
    WriteFile(path_, bytes);
    return ReadRecording(path_);
  }

  std::string Refusal(std::string_view bytes) {
    try {
      Read(bytes);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("cache.json: "));
      return error.what();
    }
    return "accepted";
  }

  std::string Gzipped(std::string_view text) {
    gzFile file = gzopen(path_.c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return ReadFile(path_);
  }

  TempDir folder_;
  std::filesystem::path path_ = folder_.path() / "cache.json";
};

TEST_F(RecordingFile, KeepsWhatTheCacheSays) {
  for (const std::string& bytes : {std::string(kCache), Gzipped(kCache)}) {
    const Recording recording = Read(bytes);
    EXPECT_FALSE(recording.interrupted);
    EXPECT_EQ(recording.device_name, "Card \"NaN\" 9");
    EXPECT_EQ(recording.kernel_name, "scale");
    EXPECT_EQ(recording.problem_size, (std::vector<Value>{4096, "n"}));
    EXPECT_EQ(recording.parameters.at(0).values, (std::vector<Value>{32, 64, 128}));
    const RecordedTrial& trial = recording.trials.at(0);
    EXPECT_EQ(ToText(recording.ConfigOf(trial)), "block=32, type=float");
    EXPECT_EQ(trial.time_ms, 1.5);
    EXPECT_EQ(trial.compile_ms, 800);
    EXPECT_THAT(trial.samples_ms, ElementsAre(1, 2));
    EXPECT_EQ(trial.metrics, (std::map<std::string, double>{{"GFLOP/s", 7}, {"drift", -2}}));
  }
}

TEST_F(RecordingFile, TellsFailuresApart) {
  std::vector<RecordedStatus> statuses;
  for (const RecordedTrial& trial : Read(kCache).trials) {
    statuses.push_back(trial.status);
    EXPECT_EQ(trial.time_ms.has_value(), trial.status == RecordedStatus::kOk);
  }
  using enum RecordedStatus;
  EXPECT_THAT(statuses, ElementsAre(kOk, kCompileError, kFailed, kLaunchError, kFailed));
}

TEST_F(RecordingFile, KeepsTheWholeRecordsWhereverItIsCut) {
  const std::size_t first = kCache.find('{', kCache.find("\"cache\"")) + 1;
  for (std::size_t size = first; size < kCache.size(); ++size) {
    const Recording recording = Read(kCache.substr(0, size));
    EXPECT_TRUE(recording.interrupted);
    const auto closed = std::ranges::count(kCache.substr(first, size - first), '}');
    ASSERT_EQ(recording.trials.size(), std::min<std::size_t>(closed, 5)) << size;
  }
  const std::string gzipped = Gzipped(kCache);
  const Recording recording = Read(gzipped.substr(0, gzipped.size() - 20));
  EXPECT_TRUE(recording.interrupted);
  EXPECT_THAT(recording.trials.size(), testing::AllOf(testing::Gt(0), testing::Lt(5)));
}

TEST_F(RecordingFile, TakesASparseHeaderAfterTheRecords) {
  const Recording recording = Read(R"({"cache": {"a": {"x": [1, 2], "time": 3},
      "b": {"x": [1, 2], "time": 2}}, "problem_size": 7, "tune_params": {"x": [[1, 2]]}})");
  EXPECT_EQ(recording.objective, "time");
  EXPECT_EQ(recording.problem_size, std::vector<Value>{7});
  ASSERT_EQ(recording.trials.size(), 1);
  EXPECT_EQ(ToText(recording.ConfigOf(recording.trials[0])), "x=[1,2]");
  EXPECT_EQ(recording.trials[0].time_ms, 2);
}

TEST_F(RecordingFile, RefusesWhatIsNoCache) {
  EXPECT_THAT(Refusal(""), HasSubstr("ends before its first record"));
  EXPECT_THAT(Refusal("name: job\n"), HasSubstr("is not JSON"));
  EXPECT_THAT(Refusal("[1, {\"cache\": 2}]"), HasSubstr("no \"cache\""));
  EXPECT_THAT(Refusal(R"({"cache": [{}], "tune_params": {"x": [1]}})"), HasSubstr("no \"cache\""));
  EXPECT_THAT(Refusal(R"({"cache": {}})"), HasSubstr("no \"tune_params\""));
  EXPECT_THAT(Refusal(R"({"cache": {}, "tune_params_keys": ["x", "x"]})"), HasSubstr("distinct"));
  EXPECT_THAT(Refusal(R"({"tune_params": {"x": [1]}, "cache": {"1": 5}})"),
              HasSubstr("record \"1\" has no value for \"x\""));
  EXPECT_THAT(Refusal(std::string(100000, '[')), HasSubstr("too deeply"));

  std::string damaged(kCache);
  damaged[damaged.find("1e20")] = '?';
  EXPECT_THAT(Refusal(damaged), HasSubstr("line 10"));
  damaged = Gzipped(kCache);
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(Refusal(damaged), HasSubstr("gzip"));

  EXPECT_THROW(std::ignore = ReadRecording(folder_.path() / "missing"), Error);
  EXPECT_THROW(std::ignore = ReadRecording(folder_.path()), Error);
}

TEST_F(RecordingFile, TakesTheWorkloadTheObjectiveAndTimestampsOfACache) {
  const Recording recording = Read(R"({"problem_size": [8, 4], "objective": ["GFLOP/s"],
      "tune_params": {"x": [1, 2]}, "cache": {
      "1": {"x": 1, "time": 2, "timestamp": "1970-01-01 01:00:02.5+01:00"},
      "2": {"x": 2, "GFLOP/s": "InvalidConfig"}, "again": {"x": 2, "GFLOP/s": "InvalidConfig"}}})");
  EXPECT_EQ(ToText(recording.workload), "problem_size_x=8, problem_size_y=4");
  EXPECT_EQ(recording.objective, "GFLOP/s");
  EXPECT_TRUE(recording.maximize);
  EXPECT_EQ(recording.superseded, 1);
  ASSERT_EQ(recording.trials.size(), 2);
  EXPECT_EQ(recording.trials[0].finish_time.value().time_since_epoch(),
            std::chrono::milliseconds(2500));
  EXPECT_EQ(recording.trials[1].status, RecordedStatus::kInvalid);
}

// As Kernel Tuner writes it: the unit comes last and is misspelt, and every result is "correct".
constexpr std::string_view kT4 = R"({"results": [
{"configuration": {"tile": 4, "type": "half"}, "invalidity": "correct", "correctness": 1,
 "times": {"compilation": 800, "runtimes": [1, 2.0]}, "objectives": ["time"],
 "measurements": [{"name": "time", "value": 1.25, "unit": ""}, {"name": "GB/s", "value": 7},
                  {"name": "trace", "value": [1, 2]}]},
{"configuration": {"type": "half", "tile": 1}, "invalidity": "correct", "correctness": 1,
 "times": {"compilation_time": 700, "runtimes": [3, 5]}},
{"configuration": {"tile": 2, "type": "half"}, "invalidity": "runtime", "correctness": 1,
 "times": {}, "measurements": [{"name": "time", "value": "RuntimeFailedConfig"}]},
{"configuration": {"tile": 1, "type": "float"}, "invalidity": "compile", "times": {}},
{"configuration": {"tile": 2, "type": "float"}, "invalidity": "timeout", "times": {}},
{"configuration": {"tile": 4, "type": "float"}, "invalidity": "correctness", "correctness": 1,
 "times": {"runtimes": [0.1]}, "measurements": [{"name": "time", "value": 0.1}]},
{"configuration": {"tile": 8, "type": "float"}, "invalidity": "constraints", "times": {}},
{"configuration": {"tile": 8, "type": "half"}, "invalidity": "correct", "times": {},
 "measurements": [{"name": "time", "value": "CompilationFailedConfig"}]},
{"configuration": {"tile": 9, "type": "half"}, "invalidity": "correct", "times": {},
 "measurements": [{"name": "time", "value": 1e20}]}
], "schema_version": "1.0.0", "metadata": {"timeunit": "miliseconds"}})";

TEST_F(RecordingFile, KeepsWhatT4Says) {
  for (const std::string& bytes :
       {std::string(kT4), Gzipped(kT4), "\xEF\xBB\xBF" + std::string(kT4)}) {
    const Recording recording = Read(bytes);
    EXPECT_EQ(recording.parameters.at(0).values, (std::vector<Value>{1, 2, 4, 8, 9}));
    const RecordedTrial& trial = recording.trials.at(0);
    EXPECT_EQ(ToText(recording.ConfigOf(trial)), "tile=4, type=half");
    EXPECT_EQ(trial.time_ms, 1.25);
    EXPECT_EQ(trial.compile_ms, 800);
    EXPECT_THAT(trial.samples_ms, ElementsAre(1, 2));
    EXPECT_EQ(trial.metrics, (std::map<std::string, double>{{"GB/s", 7}}));
    EXPECT_EQ(recording.trials.at(1).time_ms, 4);
    EXPECT_EQ(recording.trials.at(1).compile_ms, 700);
  }
}

TEST_F(RecordingFile, TrustsTheInvalidityOfT4) {
  std::vector<RecordedStatus> statuses;
  for (const RecordedTrial& trial : Read(kT4).trials) {
    statuses.push_back(trial.status);
    EXPECT_EQ(trial.time_ms.has_value(), trial.status == RecordedStatus::kOk);
  }
  using enum RecordedStatus;
  EXPECT_THAT(statuses, ElementsAre(kOk, kOk, kLaunchError, kCompileError, kTimeout, kWrongResult,
                                    kInvalid, kCompileError, kFailed));
}

TEST_F(RecordingFile, TakesT4AsKttWritesIt) {
  const Recording recording = Read(R"({"results": [
      {"configuration": {"A": "16", "B": "0.500000", "T": "float"}, "invalidity": "correct",
       "times": {"compilation": 2000, "runtimes": [500]},
       "measurements": [{"name": "time", "value": 500, "unit": ""}]},
      {"configuration": {"A": "8", "B": "0.500000", "T": "float"}, "invalidity": "correct",
       "times": {}, "measurements": [{"name": "time", "value": 2, "unit": "s"}]}],
      "metadata": {"device": "Card", "platform": "NVIDIA CUDA", "timeunit": "Microseconds"}})");
  EXPECT_EQ(recording.device_name, "Card");
  EXPECT_EQ(recording.toolkit, "NVIDIA CUDA");
  const RecordedTrial& trial = recording.trials.at(0);
  EXPECT_EQ(recording.ConfigOf(trial), (Values{{"A", 16}, {"B", 0.5}, {"T", "float"}}));
  EXPECT_EQ(trial.time_ms, 0.5);
  EXPECT_EQ(trial.compile_ms, 2);
  EXPECT_THAT(trial.samples_ms, ElementsAre(0.5));
  EXPECT_EQ(recording.trials.at(1).time_ms, 2000);
}

TEST_F(RecordingFile, TakesTheUnitOfT4FromItsMeasurements) {
  const Recording recording = Read(R"({"results": [
      {"configuration": {"x": 1}, "objectives": ["TotalDuration"], "invalidity": "runtime",
       "times": {"compilation_time": 4000}},
      {"configuration": {"x": 2}, "invalidity": "correct", "times": {"runtimes": [500]},
       "measurements": [{"name": "TotalDuration", "value": 500, "unit": "Microseconds"}]}]})");
  EXPECT_EQ(recording.objective, "time");
  EXPECT_EQ(recording.trials.at(0).compile_ms, 4);
  EXPECT_EQ(recording.trials.at(1).time_ms, 0.5);
  EXPECT_THAT(recording.trials.at(1).samples_ms, ElementsAre(0.5));
  EXPECT_THAT(Refusal(R"({"results": [{"configuration": {"x": 1},
                          "measurements": [{"name": "time", "value": 5, "unit": "cycles"}]}]})"),
              HasSubstr("the unit of time in result 1 is \"cycles\""));
}

TEST_F(RecordingFile, ReadsAUnitWhereverItStandsAndRefusesAnUnknownOne) {
  const std::string start = R"({"results": [{"configuration": {"x": 1}, )";
  for (const std::string& text :
       {start + R"("times": {"runtimes": [50]}}], "metadata": {"TimeUnit": "?"}})",
        start + R"("times": {"runtimes": [50]}}], "time_unit": "?"})",
        start + R"("times": {"runtimes": [50]}, "timeunit": "?"}]})",
        start + R"("times": {"runtimes": [50], "unit": "?"}}]})",
        start +
            R"("times": {"runtimes": [50]}, "measurements": [{"name": "Time", "unit": "?"}]}]})",
        std::string(R"({"tune_params": {"x": [1]}, "cache": {"1": {"x": 1, "time": 50}},
                           "timeunit": "?"})")}) {
    const auto with = [&](const char* unit) {
      return std::string(text).replace(text.find('?'), 1, unit);
    };
    for (const char* unit : {"us", "µs", "usec", "MicroSeconds"}) {
      EXPECT_EQ(Read(with(unit)).trials.at(0).time_ms, 0.05) << with(unit);
    }
    EXPECT_THAT(Refusal(with("sectors")), HasSubstr(R"("sectors", not seconds)")) << text;
  }
  const Recording named = Read(start + R"("objectives": ["latency"], "times": {"runtimes": [50]},
      "measurements": [{"name": "latency", "value": 50, "unit": "ns"}]}]})");
  EXPECT_EQ(named.objective, "time");
  EXPECT_THAT(named.trials.at(0).samples_ms, ElementsAre(testing::DoubleEq(5e-5)));
}

TEST_F(RecordingFile, AScoreNeedsNoTime) {
  const Recording cache = Read(R"({"tune_params_keys": ["p"], "tune_params": {}, "cache": {
      "1": {"p": 1, "score": -0.3}, "2": {"p": 2, "score": "InvalidConfig"},
      "3": {"p": 3, "score": -1.7e308}, "4": {"p": 4, "score": 1, "time": 1e20}, "5": {"p": 5}},
      "objective": "score"})");
  std::vector<RecordedStatus> statuses;
  for (const RecordedTrial& trial : cache.trials) statuses.push_back(trial.status);
  using enum RecordedStatus;
  EXPECT_THAT(statuses, ElementsAre(kOk, kInvalid, kFailed, kFailed, kFailed));
  EXPECT_TRUE(cache.maximize);
  EXPECT_EQ(cache.trials[0].metrics.at("score"), -0.3);

  const Recording t4 = Read(R"({"results": [{"configuration": {"x": 1}, "objectives": ["loss"],
      "measurements": [{"name": "loss", "value": 0}]}]})");
  EXPECT_EQ(t4.trials.at(0).status, kOk);
  EXPECT_FALSE(t4.maximize);
}

constexpr std::string_view kKtt = R"({"Metadata": {"Device": "Card", "Platform": "NVIDIA CUDA",
  "TimeUnit": "Microseconds", "Timestamp": "2024-07-10 07:36:36 UTC"}, "Results": [
{"KernelName": "add_kernel", "Status": "CompilationFailed", "TotalDuration": 0.0,
 "Configuration": [{"Name": "B", "Value": 64}, {"Name": "T", "Value": "half"}],
 "ComputationResults": []},
{"KernelName": "add_kernel", "Status": "Ok", "TotalDuration": 50.0, "CompilationOverhead": 2000,
 "Configuration": [{"Name": "T", "Value": "half"}, {"Name": "B", "Value": 32}],
 "ComputationResults": [{"KernelFunction": "add", "Duration": 40.0,
                         "ProfilingData": {"Counters": [{"Name": "hits", "Value": 7}]}}]},
{"KernelName": "add_kernel", "Status": "ValidationFailed", "TotalDuration": 1.0,
 "Configuration": [{"Name": "B", "Value": 16}, {"Name": "T", "Value": "half"}]}]})";

TEST_F(RecordingFile, KeepsWhatKttsOwnJsonSays) {
  const Recording recording = Read(kKtt);
  EXPECT_EQ(recording.device_name, "Card");
  EXPECT_EQ(recording.kernel_name, "add");
  ASSERT_EQ(recording.trials.size(), 3);
  EXPECT_EQ(recording.trials[0].status, RecordedStatus::kCompileError);
  EXPECT_EQ(recording.trials[2].status, RecordedStatus::kWrongResult);
  const RecordedTrial& trial = recording.trials[1];
  EXPECT_EQ(ToText(recording.ConfigOf(trial)), "B=32, T=half");
  EXPECT_EQ(trial.time_ms, 0.05);
  EXPECT_EQ(trial.compile_ms, 2);
  EXPECT_EQ(trial.metrics, (std::map<std::string, double>{{"hits", 7}}));

  const auto refusal_with = [&](std::string_view old, const char* replacement) {
    return Refusal(std::string(kKtt).replace(kKtt.rfind(old), old.size(), replacement));
  };
  EXPECT_THAT(refusal_with("TimeUnit", "Unit"), HasSubstr(R"(has no "TimeUnit")"));
  EXPECT_THAT(refusal_with("Microseconds", "Ticks"), HasSubstr(R"("Ticks", not seconds)"));
  EXPECT_THAT(refusal_with("ValidationFailed", "Odd"), HasSubstr(R"(result 3 has the "Status")"));
  EXPECT_THAT(refusal_with("add_kernel", "other"), HasSubstr("a file of its own"));
  EXPECT_THAT(refusal_with("]}]}", ""), HasSubstr("cut off"));
}

TEST_F(RecordingFile, RefusesDamagedT4) {
  for (std::size_t size = 20; size < kT4.size(); size += 37) {
    EXPECT_THAT(Refusal(kT4.substr(0, size)), HasSubstr("cut off")) << size;
  }
  EXPECT_THAT(Refusal(R"({"results": [5]})"), HasSubstr("result 1 has no \"configuration\""));
  const std::string first = R"({"results": [{"configuration": {"x": 1}}, )";
  EXPECT_THAT(Refusal(first + R"({"configuration": {"x": 1, "y": 1}}]})"),
              HasSubstr("result 2 has a value for \"y\""));
  EXPECT_THAT(Refusal(R"({"results": [], "metadata": {"timeunit": "cycles"}})"),
              HasSubstr(R"("timeunit" of its "metadata" is "cycles")"));
  EXPECT_THAT(Refusal(R"({"results": [], "results": []})"), HasSubstr("second set"));
  EXPECT_THAT(Refusal(R"({"ConfigurationSpace": {}})"), HasSubstr("is a T1 file"));
}

TEST_F(RecordingFile, AnObjectiveThatFallsAsTheTimeRisesIsMaximizedUnlessItIsACost) {
  const auto is_maximized = [&](const std::string& name, int fast, int slow) {
    const auto record = [&](int x, int value) {
      const std::string number = std::to_string(x);
      return '"' + number + R"(": {"x": )" + number + R"(, "time": )" + number + ", \"" + name +
             "\": " + std::to_string(value) + "}";
    };
    return Read(R"({"tune_params": {"x": [1, 2]}, "objective": ")" + name + R"(", "cache": {)" +
                record(1, fast) + ", " + record(2, slow) + "}}")
        .maximize;
  };
  EXPECT_TRUE(is_maximized("GFLOPS", 10, 5));
  EXPECT_FALSE(is_maximized("cycles", 5, 10));
  EXPECT_FALSE(is_maximized("nvml_power", 10, 5));
}

}  // namespace
}  // namespace tunefleet::client
