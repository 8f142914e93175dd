#include "client/formats/job_file.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include "client/formats/job_keys.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/job/limits.h"
#include "core/wire/values.h"
#include "tests/client/formats/job_files.h"

namespace tunefleet {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

v1::Job Parsed(std::string_view text, const char* name = "job.yaml") {
  return client::ParseJobFile(text, name, client::JobFileMode::kSpace).job;
}

testing::AssertionResult IsSameJob(const v1::Job& got, const v1::Job& wanted) {
  std::string differences;
  google::protobuf::util::MessageDifferencer differencer;
  differencer.ReportDifferencesToString(&differences);
  if (differencer.Compare(wanted, got)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << differences;
}

testing::AssertionResult ReadsAs(std::string_view text, const std::string& message) {
  v1::Job wanted;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(message, &wanted));
  return IsSameJob(Parsed(text), wanted);
}

std::vector<Value> ValuesRead(const std::string& written) {
  const v1::Job job = Parsed("parameters:\n  t: " + written);
  std::vector<Value> values;
  for (const v1::Value& value : job.parameters(0).values()) values.push_back(FromProto(value));
  return values;
}

TEST(JobFile, ReadsTheKeysOfTheSpace) {
  EXPECT_TRUE(ReadsAs(R"y(
version: 1
parameters:
  b: [4, true]
  a: {values: "range(1, 3)", as: constexpr}
  fixed: 7
constraints: [a * b <= device.max_threads]
baseline: {a: 2.0, b: 1}
specialize: {T: [float]}
workloads: {n: [1, 2, 2], m: 0.5}
let: {cells: n * n}
winner: shared
weights: [1, 3]
)y",
                      R"(
parameters {name: "b" values {int_value: 4} values {bool_value: true}}
parameters {name: "a" values {int_value: 1} values {int_value: 2} passing: PASSING_CONSTEXPR}
parameters {name: "fixed" values {int_value: 7}}
constraints: "a * b <= device.max_threads"
baseline {key: "a" value {int_value: 2}}
baseline {key: "b" value {bool_value: true}}
baseline {key: "fixed" value {int_value: 7}}
specialize {name: "T" values {string_value: "float"}}
workloads {values {key: "n" value {int_value: 1}} values {key: "m" value {float_value: 0.5}}}
workloads {values {key: "n" value {int_value: 2}} values {key: "m" value {float_value: 0.5}}}
let {name: "cells" expression: "n * n"}
winner: WINNER_SHARED weights: [1, 3])"));
}

TEST(JobFile, ReadsTheKeysOfARun) {
  EXPECT_TRUE(ReadsAs(R"y(
kernel: {file: k.cu, entry: scale<T, 4>, options: -O3 -G, compiler: cc, libraries: [-lm, rt]}
launch: {block: [min(n, 4), 2], threads: n, shared_bytes: 4 * n}
arguments:
  - {name: c, type: Float32, size: n, access: read-write, fill: i % 7, compare: sum, rtol: 1e-4}
  - {name: a, size: 1e3, fill: {random: [-1, n], sorted: true, seed: 1}, memory: texture, shape: [2, 3]}
  - {name: n, value: n, symbol: d_n, atol: 0}
steps: [{entry: two, launch: {grid: [1]}, arguments: [n, c]}]
verify: {reference: {entry: naive, arguments: [c]}, expected: {c: c.npy}, rtol: 0.5, atol: 2}
environment: {THREADS: {t}, A: 010}
)y",
                      R"y(
kernel {entry: "scale<T, 4>" language: "cuda" options: ["-O3", "-G"] compiler: "cc"
        libraries: ["m", "rt"]}
launch {block: ["min(n, 4)", "2"] threads: "n" shared_bytes: "4 * n"}
arguments {name: "c" type: "float32" size: "n" access: ACCESS_READ_WRITE fill_expression: "i % 7"
           compare: COMPARE_SUM rtol: 1e-4}
arguments {name: "a" size: "1000.0" fill_random {low: "-1" high: "n" sorted: true seed: 1}
           memory: MEMORY_TEXTURE shape: ["2", "3"]}
arguments {name: "n" value: "n" symbol: "d_n" atol: 0}
steps {entry: "two" launch {grid: "1"} arguments: ["n", "c"]}
verify {reference {kernel {entry: "naive" language: "cuda" options: ["-O3", "-G"] compiler: "cc"
                           libraries: ["m", "rt"]} arguments: "c"}
        expected {key: "c" value: "c.npy"} rtol: 0.5 atol: 2}
environment {key: "THREADS" value: "{t}"} environment {key: "A" value: "010"})y"));
}

TEST(JobFile, ReadsTheSettingsAndACommand) {
  EXPECT_TRUE(ReadsAs(R"(
name: sort
command: {build: [[cmake, .], [make]], run: [./a, 1.50], result: ./out.json, toolkit: CUDA}
verify: false
measure: {cache: cold, timeout: 500ms, compile_timeout: 1h30m, timer: returned, stop: entropy,
          precision: 2%, samples: 7, max_time: 3, racing: no}
metrics: {rate: n / time_ms}
objective: {maximize: rate}
profile: quick
search: {strategy: Brute-Force, options: {popsize: 8}, max_trials: 1e3, max_time: 2 min,
         patience: 5, level: max, seed: 18446744073709551615, warm_start: false}
targets: "*A100*"
tune_on_miss: {bounds: {n: [1, 2**10]}, max_per_hour: 3}
)",
                      R"(
name: "sort"
command {build {arguments: ["cmake", "."]} build {arguments: "make"}
         run {arguments: ["./a", "1.50"]} result {file: "out.json"} toolkit: "cuda"}
verify {disabled: true}
measure {cache: CACHE_COLD timeout {nanos: 500000000} compile_timeout {seconds: 5400}
         timer: TIMER_RETURNED stop: STOPPING_RULE_ENTROPY precision: 0.02 samples: 7
         max_time {seconds: 3} racing: false}
metrics {name: "rate" expression: "n / time_ms"}
objective {metric: "rate" maximize: true}
profile: "quick"
search {strategy: "brute_force" options {key: "popsize" value {int_value: 8}} max_trials: 1000
        max_time {seconds: 120} patience: 5 level: LEVEL_MAX seed: 18446744073709551615
        warm_start: false}
targets: "*A100*"
tune_on_miss {bounds {key: "n" value {low {int_value: 1} high {int_value: 1024}}}
              max_per_hour: 3})"));
}

TEST(JobFile, EveryKeyIsInTheManual) {
  const std::string manual = ReadFile("docs/job-file.md");
  for (const formats::Section& section : formats::JobSections()) {
    for (const std::string& key : section.keys) {
      EXPECT_NE(manual.find('`' + key + '`'), std::string::npos) << key << ' ' << section.place;
    }
  }
}

TEST(JobFile, ValuesKeepTheirTypes) {
  using List = std::vector<Value>;
  EXPECT_EQ(ValuesRead("[true, 1e-7, unsigned int, '8', no, 1.0f, 1.0]"),
            (List{true, 1e-7, "unsigned int", "8", "no", "1.0f", 1.0}));
  EXPECT_EQ(ValuesRead("[010, 0x10, 1_000, -3, 2**20]"), (List{10, 16, 1000, -3, 1 << 20}));
  EXPECT_EQ(ValuesRead("[vec<float, 4>, int]"), (List{"vec<float, 4>", "int"}));
  for (const char* written : {"[2**i for i in range(3)]", "'[1, 2] + [4]'", "1, 2, 4",
                              "[range(1, 3), 4]", "\n    - 1\n    - 2\n    - 4"}) {
    EXPECT_EQ(ValuesRead(written), (List{1, 2, 4})) << written;
  }
}

TEST(JobFile, ExtentsMayBeWrittenAsInPython) {
  for (const std::string written : {"(x, min(y, 4))", "x, min(y, 4)", "'[x, min(y, 4),]'"}) {
    EXPECT_THAT(Parsed("launch:\n  block: " + written).launch().block(),
                ElementsAre("x", "min(y, 4)"));
  }
  EXPECT_THAT(Parsed("launch:\n  block: (a + 1) // (b)").launch().block(),
              ElementsAre("(a + 1) // (b)"));
}

TEST(JobFile, OnlyPiecesThatBelongTogetherAreRejoined) {
  EXPECT_THAT(Parsed("constraints: [a < b, c > d, max(a, min(b, c)) > 1]").constraints(),
              ElementsAre("a < b", "c > d", "max(a, min(b, c)) > 1"));
  EXPECT_THAT(Parsed("kernel: {options: [-O2,-g, -Wl,-z,now, -Wall]}").kernel().options(),
              ElementsAre("-O2", "-g", "-Wl,-z,now", "-Wall"));
}

TEST(JobFile, WeightsMultiplyAcrossAxes) {
  EXPECT_THAT(
      Parsed("workloads: {n: [1, 2], m: [5, 6]}\nweights: {m: [1, 3], n: [1, 10]}").weights(),
      ElementsAre(1, 3, 10, 30));
  // 1 - exp(-x), at the 60th percentile and halfway from there to the 99.9th: 0.6 and 0.98.
  EXPECT_THAT(
      Parsed("workloads: {n: [1, 2]}\nweights: importance").weights(),
      ElementsAre(testing::DoubleNear(0.6 / 1.58, 1e-9), testing::DoubleNear(0.98 / 1.58, 1e-9)));
}

TEST(JobFile, IsTheSameHoweverItWasSaved) {
  const std::string yaml = "name: \u00B5s\nparameters:\n  t: [1, 2]\n";
  std::string utf16 = "\xFF\xFE";
  const std::string latin1 = "name: \xB5s\nparameters:\n  t: [1, 2]\n";
  for (const char c : latin1) utf16 += {c, '\0'};
  for (const std::string& saved :
       {"\xEF\xBB\xBFname: \u00B5s\r\nparameters:\r\n  t: [1, 2]"s, utf16,
        "%YAML 1.2\n---\n" + yaml + "...\n", yaml + "\t\n\t# a note\n---\n",
        yaml + "constraints:\n", "name: \u00B5s\nparameters: {<<: &common {t: [1, 2]}}"s,
        R"({"name": "\u00b5s", /* a note */ "parameters": {"t": [1, 2]}})"s,
        R"({"name": "\u00b5s", "parameters": {"t": [1, 2,],},})"s}) {
    EXPECT_TRUE(IsSameJob(Parsed(saved), Parsed(yaml))) << saved;
  }
}

TEST(JobFile, NamesTheLineThatIsNotText) {
  EXPECT_THAT(
      [] { return Parsed("name: \u00B5s\r\n\r\n# 5 \xB5s\r\nparameters: {t: 1}"); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("job.yaml:3: this line is not UTF-8")));
  EXPECT_THAT(
      [] { return Parsed("name: a\nprofile: \0"s); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("job.yaml:2: this is not a text file")));
}

TEST(JobFile, ReadsTheSpaceOfAT1File) {
  EXPECT_TRUE(ReadsAs(R"({"ConfigurationSpace": {
      "TuningParameters": [{"Name": "x", "Type": "int", "Values": "[1, 2]"}],
      "Conditions": [{"Parameters": [], "Expression": "x > 1"}]}})",
                      R"(parameters {name: "x" values {int_value: 1} values {int_value: 2}}
                         constraints: "x > 1")"));
}

TEST(JobFile, RefusalsNameTheLineAndTheCause) {
  for (const auto& [text, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"paramters: {}", R"(unknown key "paramters"; did you mean "parameters"?)"},
           {"restrictions: []", R"(did you mean "constraints"?)"},
           {"compiler_options: [-O3]", "here it is `options`, in `kernel`"},
           {"strategy_options: {}", "here it is `options`, in `search`"},
           {"iterations: 7", "here it is `samples`, in `measure`"},
           {"problem_size: 4096", "`workloads: {n: [4096]}`"},
           {"launch: {local_size: [8]}", R"(did you mean "block"?)"},
           {"kernel: k.cl", "such as `file` and `entry`"},
           {"max_trials: 5", "it belongs in `search`"},
           {"name: again", "it is on line 1 already"},
           {"version: 2", "version 1"},
           {"measure: {cache: hot}", "one of cold, warm"},
           {"measure: {timeout: soon}", "a time such as"},
           {"search: {max_trials: 1.5}", "a whole number"},
           {"parameters: {t: []}", "no values"},
           {"parameters: {t: 1..8}", "range(1, 9)"},
           {"parameters: {t: [1 2 4]}", "put commas between values"},
           {"parameters: {t: [n // 2]}", "`let`"},
           {"parameters: {t: [.inf]}", "a finite number"},
           {"parameters: {t: [9223372036854775808]}", "does not fit 64 bits"},
           {"parameters: {t: range(100001)}", "too many values"},
           {"workloads: {a: range(100), b: range(100)}", "too many workloads"},
           {"constraints: [[a > 1]]", "one expression"},
           {"constraints: !shared or a", "write `not`"},
           {"targets: [*A100*]", "quote this"},
           {"command: {run: ./a -n 3}", "write it as a list"},
           {"arguments: [{type: int}]", "`name` is missing"},
           {"profile: 'open", "never closed"},
           {"targets: [a, b", "closing bracket"},
           {"\tprofile: a", "tab"},
           {"profile:a", "a space after the colon"},
           {"profile:\u00A0a", "no-break space"},
           {"```", "Markdown fence"},
           {"profile: a\0"s, "NUL"},
           {"--- {name: b}", "second YAML document"},
           {"targets: " + std::string(10'000, '['), "nested too deeply"},
       }) {
    EXPECT_THAT(RefusalOf([&] { return Parsed("name: a\n" + text + "\n"); }),
                testing::AllOf(testing::StartsWith("job.yaml:2: "), HasSubstr(phrase)));
  }
  EXPECT_THAT(RefusalOf([] { return Parsed("{\n\"name\": \"a\"\n\"b\": 1}", "job.json"); }),
              HasSubstr("job.json:3: this is not valid JSON"));
  EXPECT_EQ(RefusalOf([] { return Parsed("# nothing\n"); }), "job.yaml: the file is empty");
  EXPECT_THAT(RefusalOf([] { return Parsed(std::string(kMaxJobFileBytes + 1, ' ')); }),
              HasSubstr("too many bytes"));
}

TEST(JobFile, AliasesCannotBlowItUp) {
  std::string text = "a0: &a0 [x]\n";
  for (int i = 1; i < 30; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(RefusalOf([&] { return Parsed(text); }), HasSubstr("aliases written out"));
}

TEST(JobFileProperty, AnyValueSurvivesYamlAndJson) {
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text;
    for (std::uint64_t left = random.Below(6); left > 0; --left) {
      constexpr std::string_view kSigns = "a1 .,:#'\"\\[]{}(*&!-";
      text += kSigns[random.Below(kSigns.size())];
    }
    const Values values = {{"i", static_cast<std::int64_t>(random.Next()) >> random.Below(64)},
                           {"x", std::ldexp(random.Normal(), 4 * round - 1000)},
                           {"flag", round % 2 == 0},
                           {"text", text + "."}};
    for (const char* form : {"workloads: [{}]", R"({{"workloads": [{}]}})"}) {
      const std::string file = fmt::format(fmt::runtime(form), ToJsonText(values));
      EXPECT_EQ(FromProto(Parsed(file).workloads(0).values()), values) << file;
    }
  }
}

TEST(JobFileProperty, ADamagedFileIsReadOrRefusedWithItsName) {
  const std::string original = ReadFile("tests/cases/gemm/job.yaml");
  constexpr std::string_view kSigns = "\n\t ,:#'\"\\[]{}()*&!-|>%?0\xFF";
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = original;
    for (std::uint64_t left = 1 + random.Below(3); left > 0; --left) {
      text.replace(random.Below(text.size()), random.Below(4), random.Below(2),
                   kSigns[random.Below(kSigns.size())]);
    }
    const std::string outcome = RefusalOf([&] { return Parsed(text); });
    if (outcome == "accepted") continue;
    ++refused;
    EXPECT_TRUE(outcome.starts_with("job.yaml:") && IsCleanText(outcome)) << outcome;
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace tunefleet
