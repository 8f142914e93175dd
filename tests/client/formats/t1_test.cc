#include <fmt/format.h>

#include "core/expr/expression.h"
#include "core/job/first_space.h"
#include "core/job/plan.h"
#include "tests/client/formats/job_files.h"

namespace tunefleet {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kT1Output = R"({"Name": "out", "Type": "float", "MemoryType": "Vector",
                                      "Size": 8, "FillType": "Constant", "FillValue": 0})";
constexpr const char* kKttLaunch = R"("GlobalSize": {"X": "64 // b"}, "LocalSize": {"X": "b"})";

struct T1Text {
  std::string parameters = R"({"Name": "b", "Type": "uint", "Values": "[2, 4, 8]"})";
  std::string condition = "True";
  std::string language = "CUDA";
  std::string launch = kKttLaunch;
  std::string arguments = kT1Output;
  std::string top = {};  // With a comma after it.
};

class T1 : public JobFiles {
 protected:
  [[nodiscard]] client::JobFile ReadT1(const T1Text& text, const char* source = "") const {
    Write("k.cu", source);
    return Read(fmt::format(R"({{{}
"ConfigurationSpace": {{"TuningParameters": [{}], "Conditions": [{{"Expression": "{}"}}]}},
"KernelSpecification": {{"Language": "{}", "KernelName": "k", "KernelFile": "k.cu",
{},
"Arguments": [{}]}}}})",
                            text.top, text.parameters, text.condition, text.language, text.launch,
                            text.arguments),
                "problems/t1.json");
  }

  static ResolvedConfig FirstConfigOf(const client::JobFile& file) {
    const Plan plan(file.job);
    const FirstSpace first = FirstSpaceOf(file.job);
    return plan.Resolve(first.space.ConfigOf(first.space.At(0)), first.workload,
                        TypicalGpuLimits());
  }

  static std::vector<std::string> WarningsOf(const client::JobFile& file) {
    std::vector<std::string> texts;
    for (const Warning& one : file.warnings) {
      texts.emplace_back(file.Locate(BadInput(one.text, one.field)).what());
    }
    return texts;
  }
};

TEST_F(T1, KttCountsBlocksOrThreads) {
  const auto grid = [&](const std::string& language, const std::string& more) {
    const client::JobFile file = ReadT1({.language = language, .launch = kKttLaunch + more});
    EXPECT_THAT(WarningsOf(file), IsEmpty());
    return FirstConfigOf(file).steps[0].launch.grid[0];
  };
  EXPECT_EQ(grid("CUDA", ""), 32);
  EXPECT_EQ(grid("OpenCL", ""), 16);
  EXPECT_EQ(grid("CUDA", R"(, "GlobalSizeType": "OpenCL")"), 16);
  EXPECT_EQ(grid("OpenCL", R"(, "GlobalSizeType": "CUDA")"), 32);
}

TEST_F(T1, KernelTunerDividesTheProblemAndDefinesWhatTheSourceNames) {
  const T1Text text = {
      .parameters =
          R"({"Name": "block_size_y", "Values": "[4, 2048]"}, {"Name": "t", "Values": "[3]"})",
      .launch =
          R"("ProblemSize": [1000, 9, "2 * t"], "GridDivX": ["256", "t / 2"], "GridDivZ": [])"};
  const client::JobFile file = ReadT1(text, "kernel_tuner grid_size_y block_size_x block_size_y");
  const ResolvedConfig config = FirstConfigOf(file);
  EXPECT_THAT(config.steps[0].launch.block, ElementsAre(256, 4, 1));
  EXPECT_THAT(config.steps[0].launch.grid, ElementsAre(4, 3, 6));
  EXPECT_THAT(config.build.options,
              ElementsAre("-Dkernel_tuner=1", "-Dblock_size_x=256", "-Dgrid_size_y=3"));
  EXPECT_EQ(FirstSpaceOf(file.job).space.size(), 1);
  EXPECT_THAT(ReadT1(text).job.kernel().options(), IsEmpty());
}

TEST_F(T1, DefaultsMakeTheBaselineAsFarAsTheyCan) {
  const std::string parameters = R"({"Name": "a", "Values": "[1, 2, 3]", "Default": 7},
                                    {"Name": "b", "Values": "[2, 4]", "Default": [4]})";
  const client::JobFile file = ReadT1({.parameters = parameters, .condition = "a * b > 4"});
  EXPECT_EQ(ToText(Plan(file.job).baseline().value_or(Values{})), "a=2, b=4");
  EXPECT_THAT(WarningsOf(file), ElementsAre(HasSubstr("not one of the values of \"a\"")));
  const client::JobFile broken = ReadT1({.parameters = parameters, .condition = "b < 4"});
  EXPECT_TRUE(broken.job.baseline().empty());
  EXPECT_THAT(WarningsOf(broken), Contains(HasSubstr("break a condition")));
}

TEST_F(T1, ArgumentsOfEveryKind) {
  const ResolvedConfig config = FirstConfigOf(ReadT1({.arguments = R"x(
      {"Name": "0", "Type": "float16", "MemoryType": "Vector", "Size": 2, "FillType": "Random",
       "FillValue": 40.0, "AccessType": "ReadOnly"},
      {"Type": "custom", "TypeSize": 12, "MemoryType": "Vector", "Size": "max(b)", "FillValue": 0.0},
      {"Type": "double", "MemoryType": "Local", "Size": 5},
      {"Name": "c", "Type": "uint8", "MemoryType": "Symbol", "FillValue": 3.0})x"}));
  ASSERT_EQ(config.arguments.size(), 3);
  EXPECT_EQ(config.arguments[0].bytes(), 2 * 16 * sizeof(float));
  EXPECT_EQ(std::get<RandomContents>(config.arguments[0].contents).high, Value(40.0));
  EXPECT_EQ(config.arguments[1].bytes(), 96);
  EXPECT_EQ(config.arguments[1].access, v1::ACCESS_READ_WRITE);
  EXPECT_EQ(config.arguments[2].symbol, "c");
  EXPECT_EQ(config.steps[0].launch.shared_bytes, 40);
  EXPECT_THAT(config.steps[0].arguments, ElementsAre(0, 1));
}

TEST_F(T1, ReferencesKeepKttsTolerances) {
  const auto read = [&](const std::string& references) {
    return ReadT1({.launch = fmt::format("{}, {}", kKttLaunch, references)});
  };
  const client::JobFile file = read(R"("ReferenceData": {
      "ReferenceArguments": [{"Name": "r", "FillType": "Constant", "FillValue": 2}],
      "ValidationPairs": [{"ReferenceName": "r", "TargetName": "out"}]})");
  const ResolvedArgument out = FirstConfigOf(file).arguments[0];
  EXPECT_EQ(out.tolerance.Allowed(1000, 1000), 1e-4);
  EXPECT_EQ(file.computed_blobs.at(out.expected.value_or(FileContents{}).digest).substr(28),
            std::string("\0\0\0\x40", 4));
  Write("problems/r.bin", std::string(32, '\0'));
  const client::JobFile relative = read(R"("ReferenceArguments": [{
      "TargetName": "out", "FillType": "BinaryRaw", "DataSource": "r.bin",
      "ValidationMethod": "SideBySideRelativeComparison", "ValidationThreshold": 0.5}])");
  EXPECT_NEAR(FirstConfigOf(relative).arguments[0].tolerance.Allowed(10, 10), 5, 1e-3);
  EXPECT_EQ(relative.blobs.size(), 1);
}

TEST_F(T1, BesideReferencesOnlyABufferThatIsSaidToBeNoOutputGoesUncompared) {
  const std::string launch = fmt::format("{}, {}", kKttLaunch, R"("ReferenceArguments": [
      {"TargetName": "a", "FillType": "Constant", "FillValue": 2}])");
  const ResolvedConfig config = FirstConfigOf(ReadT1({.launch = launch, .arguments = R"(
      {"Name": "a", "Type": "float", "MemoryType": "Vector", "Size": 2, "FillValue": 0, "Output": 0},
      {"Type": "float", "MemoryType": "Vector", "Size": 2, "FillValue": 0},
      {"Type": "float", "MemoryType": "Vector", "Size": 2, "FillValue": 0, "Output": 0})"}));
  EXPECT_TRUE(config.arguments[0].expected);
  EXPECT_TRUE(config.arguments[1].against_baseline);
  EXPECT_EQ(config.arguments[2].compare, v1::COMPARE_NONE);
}

TEST_F(T1, TheFirstBudgetThatIsReachedEndsTheSearch) {
  const client::JobFile file =
      ReadT1({.parameters = R"x({"Name": "b", "Values": "range(1, 31)"})x", .top = R"("Budget": [
      {"Type": "ConfigurationCount", "BudgetValue": 5}, {"Type": "TuningDuration", "BudgetValue": 60},
      {"Type": "ConfigurationFraction", "BudgetValue": 0.1}],
      "Search": {"Name": "genetic_algorithm", "Attributes": [{"Name": "popsize", "Value": "12"},
                 {"Name": "time_limit", "Value": 90}, {"Name": "colour", "Value": [1]}]},)"});
  EXPECT_EQ(file.job.search().max_trials(), 3);
  EXPECT_EQ(file.job.search().max_time().seconds(), 60);
  EXPECT_EQ(file.job.search().options().at("popsize").int_value(), 12);
  EXPECT_THAT(WarningsOf(file), ElementsAre(HasSubstr("\"colour\" is left out")));
  EXPECT_EQ(Plan(ReadT1({.top = R"("Search": {"Name": "Random"},)"}).job).TrialBudget(999), 999);
}

TEST_F(T1, OneItemStandsForAList) {
  const client::JobFile file =
      ReadT1({.top = R"("Budget": {"Type": "ConfigurationCount", "BudgetValue": 2},)"});
  EXPECT_EQ(file.job.search().max_trials(), 2);
  EXPECT_THAT(WarningsOf(file), IsEmpty());
}

TEST_F(T1, NothingIsDroppedSilently) {
  const client::JobFile file =
      ReadT1({.launch = R"("ProblemSize": 64, "LocalSize": {"X": "b"}, "Device": {"Name": "A"},
                           "GlobalSize": {"X": "1"}, "Stream": null, "GridDivx": ["b"])",
              .top = R"("Search": {"Name": "MCMC"}, "Misc": {"jitify": true},)"});
  EXPECT_THAT(
      WarningsOf(file),
      testing::UnorderedElementsAre(
          HasSubstr("neither block_size_x nor GridDivX"),
          HasSubstr("t1.json:4: KernelSpecification.LocalSize: "),
          HasSubstr("t1.json:1: Search.Name: there is no strategy \"MCMC\""), HasSubstr("--target"),
          HasSubstr(":5: KernelSpecification.GridDivx: this key is unknown, and has no "
                    "effect; did you mean \"GridDivX\"?"),
          testing::EndsWith("no effect here: Misc, KernelSpecification.GlobalSize")));
}

TEST_F(T1, RefusalsNameTheLineAndTheCause) {
  const auto vector = [](const char* keys) -> T1Text {
    return {.arguments = fmt::format(R"({{"MemoryType": "Vector", {}}})", keys)};
  };
  for (const auto& [text, phrase] : std::vector<std::pair<T1Text, std::string>>{
           {{.language = "Vulkan"}, ":3: KernelSpecification.Language: Vulkan kernels cannot"},
           {{.condition = "lambda p: p['b'] > 1"}, "without lambda"},
           {{.launch = R"("Problemsize": [8])"},
            ":4: KernelSpecification.Problemsize: this key is unknown"},
           {{.condition = "c > 1"}, ":2: constraint \"c > 1\": unknown name \"c\""},
           {{.launch = R"("GlobalSize": {"X": "n"}, "LocalSize": {"X": "b"})"}, ":4: grid \"n\""},
           {{.top = R"("Budget": [{"Type": "Money", "BudgetValue": 1}],)"}, ":1: Budget[0].Type"},
           {vector(R"("Type": "float")"),
            ":5: KernelSpecification.Arguments[0]: `Size` is missing"},
           {vector(R"("Type": "float", "Size": "2 * b")"), "write max(NAME)"},
           {vector(R"("Type": "float", "Size": 1e30)"), "cannot have 1e+30 elements"},
           {vector(R"("Type": "float", "Size": 1, "FillType": "Script")"), "as BinaryRaw"},
           {vector(R"("Type": "float", "Size": 1, "TypeSize": 8)"), "has 4 bytes, not 8"},
           {vector(R"("Type": "custom", "TypeSize": -4, "Size": 1)"), "a number of bytes"},
           {vector(R"("Type": "quad", "Size": 1)"), "a type such as"},
           {vector(R"("Type": "float", "Sise": 1)"), "Sise: `Size` is missing; did you mean"},
           {vector(R"("Type": "float", "FillType": "BinaryRaw", "DataSource": "x.bin")"),
            ":5: cannot find \"x.bin\""}}) {
    const T1Text& given = text;
    EXPECT_THAT(RefusalOf([&] {
                  const client::JobFile file = ReadT1(given);
                  try {
                    return Plan(file.job);
                  } catch (const Error& error) {
                    throw file.Locate(error);
                  }
                }),
                HasSubstr(phrase));
  }
}

TEST_F(T1, ASlipInTheSpaceShowsWithoutAKernel) {
  EXPECT_THAT(WarningsOf(client::ParseJobFile(R"({"ConfigurationSpace": {"Condition": [],
      "TuningParameters": [{"Name": "x", "Type": "int", "Values": "[1]", "Default": 1}]}})",
                                              "t1.json", client::JobFileMode::kSpace)),
              ElementsAre(HasSubstr("did you mean \"Conditions\"?")));
}

TEST_F(T1, ResultsAreSentToImport) {
  for (const char* text : {"\x1F\x8B", R"({"schema_version": "1.0.0", "results": []})",
                           R"({"tune_params_keys": [], "cache": {}})"}) {
    EXPECT_THAT(RefusalOf([&] { return Read(text, "r.json"); }), HasSubstr("`tunectl import`"));
  }
}

TEST(NormalFill, IsStandardNormalAndItsSeedsAreIndependent) {
  const auto mean_of = [](const std::string& term) {
    return Expression(fmt::format("sum({} for i in range(20000)) / 20000", term)).EvaluateNumber();
  };
  EXPECT_NEAR(mean_of("normal(i)"), 0, 0.03);
  EXPECT_NEAR(mean_of("normal(i, 1) ** 2"), 1, 0.04);
  EXPECT_NEAR(mean_of("normal(i, 1) ** 4"), 3, 0.3);
  EXPECT_NEAR(mean_of("normal(i, 1) * normal(i, 2)"), 0, 0.03);
  EXPECT_NEAR(mean_of("normal(i, 2) * normal(i + 1, 1)"), 0, 0.03);
}

}  // namespace
}  // namespace tunefleet
