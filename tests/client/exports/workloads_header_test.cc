#include "client/exports/workloads_header.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "client/exports/c_conditions.h"
#include "client/exports/c_support.h"
#include "core/base/error.h"
#include "core/base/random.h"
#include "core/expr/evaluator.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::client {
namespace {

using Words = std::vector<std::string>;

// Compiles it without a warning in each language and compiler, and gives the lines that it prints.
Words LinesPrintedBy(const std::string& header, const std::string& main, const std::string& input,
                     bool with_every_compiler = false) {
  const TempDir folder;
  const std::string program = folder.path() / "program";
  WriteFile(folder.path() / "tuned.h", header);
  WriteFile(folder.path() / "input", input);
  WriteFile(program + ".c", "#include <stdio.h>\n" + main + '\n');
  std::vector<Words> commands = {{"gcc", "-std=c99", "-fsanitize=undefined",
                                  "-fsanitize-undefined-trap-on-error", "-o", program}};
  if (with_every_compiler) {
    commands.push_back({"clang", "-std=c99", "-fsyntax-only"});
    commands.push_back({"gcc", "-std=c++11", "-fsyntax-only", "-x", "c++"});
    commands.push_back({"clang", "-std=c++20", "-fsyntax-only", "-x", "c++"});
  }
  for (Words& argv : commands) {
    argv.insert(argv.end(), {"-Wall", "-Wextra", "-pedantic", "-Werror", program + ".c"});
    const Captured compiled = RunAndCapture({.argv = argv});
    if (!compiled.ok()) throw std::runtime_error(compiled.output);
  }
  const Captured run = RunAndCapture(
      {.argv = {"sh", "-c", R"("$0" <"$1" >"$0.out")", program, folder.path() / "input"}});
  EXPECT_TRUE(run.ok()) << run.output;
  return absl::StrSplit(ReadFile(program + ".out"), '\n', absl::SkipEmpty());
}

v1::Best TunedFor(const Values& workload, const Values& config, const Words& constraints = {}) {
  v1::Best best;
  best.set_kernel_hash("k1:a");
  best.set_job_name("gemm");
  best.set_profile("time_ms");
  best.mutable_target()->set_device("card");
  best.mutable_target()->set_toolkit("nvrtc 13.0");
  best.mutable_target()->set_architecture("sm_80");
  *best.mutable_workload() = ToProto(workload);
  *best.mutable_config() = ToProto(config);
  best.mutable_usage()->mutable_constraints()->Assign(constraints.begin(), constraints.end());
  return best;
}

// Bests and evidence for m, n, a flag and a word, and the sizes to ask for.
class HeaderAgreementTest : public ::testing::TestWithParam<int> {
 protected:
  template <typename T>
  T AnyOf(const std::vector<T>& items) {
    return items[random.Below(items.size())];
  }

  // Powers of two make ties.
  std::int64_t AnySize() {
    const auto power = std::int64_t{1} << random.Below(14);
    return AnyOf<std::int64_t>({power, power, 3 * power, 1 + static_cast<int>(random.Below(5000))});
  }

  Values AnyWorkload() {
    return {{"m", AnySize()},
            {"n", random.Below(30) == 0 ? 0 : AnySize()},
            {"reverse", AnyOf<std::int64_t>({0, 0, 0, 1})},
            {"type", AnyOf<std::string>({"half", "half", "half", "float"})}};
  }

  v1::Best AnyBest() {
    v1::Best best = TunedFor(AnyWorkload(),
                             {{"tile", AnyOf<std::int64_t>({1, 2, 3, 4, 8, 16, 32})},
                              {"unroll", AnyOf<std::int64_t>({1, 2, 4})}},
                             {"n % tile == 0", "type == 'float' or rows > unroll",
                              "tile * unroll <= device.max_threads"});
    best.set_id(std::ssize(set.bests) + 1);
    best.set_series_id(1);
    best.mutable_publish_time()->set_seconds(static_cast<int>(random.Below(3)));
    const int elsewhere = has_other_targets ? static_cast<int>(random.Below(4)) : 0;
    if (elsewhere == 1) best.mutable_target()->set_toolkit("nvrtc 12.0");
    if (elsewhere == 2) best.mutable_target()->set_device("sibling");
    if (elsewhere == 3) best.mutable_target()->set_device("newer");
    if (elsewhere == 3) best.mutable_target()->set_architecture("sm_90");
    *best.mutable_target()->mutable_limits() = ToProto(
        Values{{"max_threads", 64}, {"max_grid_x", 2000}, {"compute_units", 20 + elsewhere}});
    if (random.Below(8) == 0) {
      *best.mutable_failed_neighbour()->mutable_workload() = ToProto(AnyWorkload());
    }
    v1::Usage& usage = *best.mutable_usage();
    usage.add_flags("reverse");
    usage.add_let()->set_name("rows");
    usage.mutable_let(0)->set_expression("ceil_div(m, tile)");
    v1::Launch& launch = *usage.add_steps()->mutable_launch();
    launch.add_block("tile");
    launch.add_block("unroll");
    launch.add_threads("m");
    launch.set_shared_bytes("8 * m / unroll");
    launch.set_cooperative(GetParam() == 2);
    return best;
  }

  void AddRules() {
    v1::KernelRules& rules = set.rules.emplace_back();
    rules.set_kernel_hash("k1:a");
    v1::Series& series = *rules.add_series();
    series.set_id(1);
    series.set_has_published(true);
    series.mutable_rules()->set_name("gemm");
    series.mutable_rules()->set_profile("time_ms");
    series.mutable_rules()->add_constraints("m * n < 2 ** 22 * tile or m == 4096");
    BestIndex index;
    index.PutAll(set);
    for (int i = 0; i < 16; ++i) {
      known.push_back(AnyWorkload());
      const auto answer = index.Find(RequestFor(known.back())).response;
      if (!answer) continue;
      v1::Evidence& evidence = *rules.add_evidence();
      *evidence.mutable_config() = answer->config();
      *evidence.mutable_workload() = ToProto(known.back());
      evidence.set_device("card");
      evidence.set_toolkit("nvrtc 13.0");
      evidence.set_status(i % 2 == 0 ? v1::TRIAL_STATUS_WRONG_RESULT
                                     : v1::TRIAL_STATUS_UNSPECIFIED);
    }
  }

  v1::GetBestConfigRequest RequestFor(const Values& workload) {
    v1::GetBestConfigRequest request;
    request.set_kernel_hash("k1:a");
    *request.mutable_target() = set.bests.at(0).target();
    *request.mutable_workload() = ToProto(workload);
    return request;
  }

  Random random{static_cast<std::uint64_t>(GetParam())};
  bool has_other_targets = false;
  BestSet set;
  std::vector<Values> known;
};

TEST_P(HeaderAgreementTest, OnTenThousandSizes) {
  for (int i = 0; i < 30; ++i) {
    has_other_targets = i > 0 && GetParam() > 0;
    known.push_back(FromProto(set.bests.emplace_back(AnyBest()).workload()));
  }
  set.bests[0].mutable_publish_time()->set_seconds(10);
  AddRules();
  BestIndex index;
  index.PutAll(set);

  std::string input;
  Words expected;
  std::set<v1::Match> matches;
  for (std::size_t i = 0; i < 10'000; ++i) {
    Values workload = i < known.size() ? known[i] : AnyWorkload();
    if (i % 100 == 99) workload["m"] = static_cast<std::int64_t>(random.Next()) >> random.Below(64);
    const Lookup lookup = index.Find(RequestFor(workload));
    matches.insert(lookup.match);
    for (const auto& [name, value] : workload) input += ToText(value) + ' ';
    expected.push_back(ToText(workload) + ": " +
                       (lookup.response ? ToText(FromProto(lookup.response->config())) : "none"));
  }
  const Words printed = LinesPrintedBy(WorkloadsHeader(set, {}, ""), R"(#include "tuned.h"
int main(void) {
  struct tunefleet_gemm_workload w;
  char type[9];
  w.type = type;
  while (scanf("%lld %lld %lld %8s", &w.m, &w.n, &w.reverse, type) == 4) {
    const struct tunefleet_gemm_config* c = tunefleet_config_of_gemm("sm_80", w);
    printf("m=%lld, n=%lld, reverse=%lld, type=%s: ", w.m, w.n, w.reverse, type);
    if (c) printf("tile=%lld, unroll=%lld\n", c->tile, c->unroll); else puts("none");
  }
  return 0;
})",
                                       input, /*with_every_compiler=*/GetParam() == 0);
  ASSERT_EQ(printed.size(), expected.size());
  for (std::size_t i = 0; i < printed.size(); ++i) ASSERT_EQ(printed[i], expected[i]);
  EXPECT_EQ(matches.size(), GetParam() == 0 ? 3 : 5);
}

// One target; several; and several with a cooperative launch.
INSTANTIATE_TEST_SUITE_P(Seeds, HeaderAgreementTest, ::testing::Values(0, 1, 2));

// Each is compared with the value that the interpreter gives, or has to fail as it does.
TEST(ConditionsInC, ComputeAsTheInterpreterDoes) {
  Words texts = {"-a",
                 "~a",
                 "not a",
                 "abs(a)",
                 "abs(x)",
                 "a ** 3",
                 "(a % 5 - 2) ** 63",
                 "2 ** b",
                 "a and x",
                 "a or 1 // b",
                 "1 // b if a < 0 else x",
                 "min(a, x, 3)",
                 "max([a, b])",
                 "ceil_div(a, b)",
                 "ceil_div(x, b)",
                 "int(x)",
                 "floor(x)",
                 "ceil(x)",
                 "round(x)",
                 "float(a)",
                 "a < b <= 1 // (a - b)",
                 "a in (1, b, 1 // b)",
                 "x not in [0.5, 2]",
                 "a in range(-7, 2 ** 40, 3)",
                 "a in range(9, -9, -2)",
                 "a in []",
                 "all(a % t == 0 for t in (b, 2))",
                 "any([a // t for t in [1, b]])",
                 "any(a // (t - b) for t in range(3) if t != 1)",
                 "sum(t * a for t in (1, 2))",
                 "all(a for t in [1 // b])",
                 "(a / b) * x + 1",
                 "(x * x * 1e308) % a"};
  for (const char* op : {"+", "-", "*", "/", "//", "%", "<<", ">>", "&", "^", "|", "==", "!=", "<",
                         "<=", ">", ">="}) {
    for (const char* form : {"a {} b", "a {} x", "x {} b"}) {
      texts.push_back(fmt::format(fmt::runtime(form), op));
    }
  }
  const CNames names = {.constants = {},
                        .variables = {{"a", {"a", false}},
                                      {"b", {"b", false}},
                                      {"x", {"x", true}},
                                      {"i", {"i", false}},
                                      {"d", {"d", true}}}};
  std::string functions;
  for (std::size_t k = 0; k < texts.size(); ++k) {
    const std::string condition = fmt::format("({}) == (d if i == 0 else i)", texts[k]);
    const std::string fails = fmt::format("({0}) == ({0}) or True", texts[k]);
    functions +=
        fmt::format("  if (k == {0} && !fails) {{\n{1}}}\n  if (k == {0} && fails) {{\n{2}}}\n", k,
                    ConditionsInC({{{}, {{condition, ""}}}}, names).value(),
                    ConditionsInC({{{}, {{fails, ""}}}}, names).value());
  }

  Random random(1);
  constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();
  const auto any_integer = [&] {
    const std::array<std::int64_t, 6> kinds = {
        static_cast<std::int64_t>(random.Below(9)) - 4,
        static_cast<std::int64_t>(random.Below(70)),
        static_cast<std::int64_t>(random.Next()) >> random.Below(64),
        static_cast<std::int64_t>(random.Next()),
        kMax,
        -kMax - 1};
    return kinds.at(random.Below(random.Below(4) == 0 ? 6 : 3));
  };
  std::string input;
  Words expected;
  for (std::size_t k = 0; k < texts.size(); ++k) {
    Evaluator evaluator(Expression(texts[k]), {}, Words{"a", "b", "x"});
    for (int round = 0; round < 300; ++round) {
      const std::int64_t a = any_integer();
      const std::int64_t b = any_integer();
      const double x = static_cast<double>(round % 4 == 0 ? a : any_integer()) /
                       std::array{1.0, 2.0, 10.0}.at(random.Below(3));
      const Operand result = evaluator.TryEvaluate(
          std::array{Operand::Integer(a), Operand::Integer(b), Operand::Float(x)});
      const bool is_nan = result.has_value() && std::isnan(result.number());
      const bool fails = !result.has_value() || is_nan;
      const std::string line =
          fmt::format("{} {} {} {} {} {} {}", k, fails ? 1 : 0, a, b, x,
                      result.is_integer() ? result.integer() : 0, fails ? 0 : result.number());
      input += line + '\n';
      expected.push_back(fmt::format("{}: {} {}", result.has_value() ? 1 : 0, texts[k], line));
    }
  }
  const Words printed = LinesPrintedBy(ArithmeticInC(),
                                       "#include \"tuned.h\"\n"
                                       "static int f(int k, int fails, long long a, long long b, "
                                       "double x, long long i, double d) {\n" +
                                           functions + R"(  return 1;
}
int main(void) {
  int k, fails;
  long long a, b, i;
  double x, d;
  while (scanf("%d %d %lld %lld %lf %lld %lf", &k, &fails, &a, &b, &x, &i, &d) == 7) {
    printf("%d\n", f(k, fails, a, b, x, i, d));
  }
  return 0;
})",
                                       input);
  ASSERT_EQ(printed.size(), expected.size());
  for (std::size_t i = 0; i < printed.size(); ++i) {
    ASSERT_EQ(printed[i], expected[i].substr(0, 1)) << expected[i];
  }
}

TEST(WorkloadsHeader, NamesAConstraintThatItCannotCheck) {
  const auto header_with = [](const std::string& constraint) {
    return WorkloadsHeader({{TunedFor({{"n", 64}}, {{"tile", 4}}, {constraint})}}, {}, "");
  };
  for (const std::string constraint : {"log2(n) > tile", "n ** 0.5 > 1", "[1, 2][n % 2] == 1",
                                       "all(n % t for t in range(n))", "len('a' * n) > 1"}) {
    EXPECT_THAT([&] { (void)header_with(constraint); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr('"' + constraint + '"')));
  }
  EXPECT_NO_THROW((void)header_with("n > log2(tile) and (tile == 4 or sqrt(n) > 1)"));
}

TEST(WorkloadsHeader, KeepsTextAsTextAndBuildsInWhatIsGiven) {
  const std::string text = "a\"*/ \\ $w {} ?\?/\n#error";
  BestSet set;
  for (const std::int64_t size : {8, 64}) {
    v1::Best& best = set.bests.emplace_back(
        TunedFor({{"class", size}, {"alpha", 0.5}, {"fast", true}, {"word", text}, {"k", size}},
                 {{"tile", size}, {"int", text}, {"_Bool", 1.5}},
                 {"k % tile == 0 and '*/ $w' != word and alpha < 2"}));
    best.set_job_name("2 */ $x {}");
    best.mutable_target()->set_device(text);
  }
  EXPECT_THAT(LinesPrintedBy(WorkloadsHeader(set, {{"k", 32}}, ""),
                             R"(#define tile 7
#include "tuned.h"
#include "tuned.h"
#define COUNT(index, b, text, size) +size
int main(void) {
  struct tunefleet_2_____x____workload w = {1.0, 64, 5, ")" +
                                 AsStringLiteral(text).substr(1) + R"(};
  const struct tunefleet_2_____x____config* c = tunefleet_config_of_2_____x___(NULL, w);
  printf("%d %d %g %s\n", tile, 0 TUNEFLEET_EACH_CONFIG_OF_2_____x___(COUNT), c->p_Bool, c->int_);
  printf("%d", tunefleet_config_of_2_____x___("sm_90", w) == NULL);
  w.alpha = 2;
  printf("%d", tunefleet_config_of_2_____x___("sm_80", w) == NULL);
  w.alpha = 1;
  w.fast = 0;
  printf("%d", tunefleet_config_of_2_____x___("sm_80", w) == NULL);
  return 0;
})",
                             "", /*with_every_compiler=*/true),
              ::testing::ElementsAre("7 8 1.5 a\"*/ \\ $w {} ?\?/", "#error", "111"));
}

}  // namespace
}  // namespace tunefleet::client
