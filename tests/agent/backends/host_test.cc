#include <complex>
#include <optional>

#include "agent/compilers/precompiled_headers.h"
#include "platform/system/capture.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/workbench.h"

namespace tunefleet::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Workbench HostBench(const std::string& language) {
  return {DiscoverDevices({.language = language}).devices.at(0), language};
}

int IntegerFrom(Workbench& bench, const CompileRequest& request) {
  const Argument out = bench.Upload(std::vector{0});
  RunOnce(bench.Load(request), {request.entries[0], {}, 0, {out}});
  return Download<int>(out)[0];
}

TEST(HostC, CallsItsOwnFunctionsThoughTheyAreStaticOrNamedAsInLibc) {
  Workbench bench = HostBench("c");
  EXPECT_EQ(
      IntegerFrom(bench, {.source = "__attribute__((noinline)) int sleep(int x) { return x + 1; }\n"
                                    "static void step(int* x) { *x = sleep(*x); }",
                          .entries = {"step"}}),
      1);
}

std::string WithParameters(const std::string& definitions, const std::string& source) {
  return "#line 1 \"parameters\"\n" + definitions + "\n#line 1 \"k.c\"\n" + source;
}

TEST(Opening, EndsBeforeAnythingThatMayDependOnTheConfig) {
  const TempDir folder;
  WriteFile(folder.path() / "own.h", "");
  const auto headers = [&](const std::string& source, const std::string& option = "-O2") {
    const Opening opening = ReadOpening({.source = WithParameters("#define a 1", source),
                                         .folder = folder.path(),
                                         .options = {option}});
    return opening.headers;
  };
  EXPECT_THAT(headers("/* #include <no>\n*/ // Or.\n#include <x.h>  // Why.\r\n\n#include<y/z>\n"),
              ElementsAre("x.h", "y/z"));
  for (const std::string end : {"#include <own.h>", "#include \"y\"", "#define b", "#if a",
                                "int i;", "// \\", "#include <y> /*", "/*", "#include <y"}) {
    EXPECT_THAT(headers("#include <x>\n" + end + "\n#include <z>\n"), ElementsAre("x")) << end;
  }
  EXPECT_THAT(headers("#include <x>\n", "-I/opt/include"), ElementsAre());
  EXPECT_THAT(
      ReadOpening({.source = WithParameters("#define a 1\nconstexpr int b = 2;", "")}).macros,
      ElementsAre("a"));
}

TEST(HostC, PrecompilesHeadersUnlessAParameterBearsOnThem) {
  const Device gcc = DiscoverDevices({.language = "c"}).devices.at(0);
  if (!gcc.toolkit.starts_with("gcc")) GTEST_SKIP() << "the first C compiler is not GCC";
  Workbench bench(gcc, "c");
  const std::string source =
      "#include <assert.h>\n#include <limits.h>\n#warning here\n"
      "void k(int* x) { *x = CHAR_BIT * tile; assert(++*x); }";
  const auto request = [&](const std::string& definitions) -> CompileRequest {
    return {.source = WithParameters(definitions, source), .options = {"-H"}, .entries = {"k"}};
  };
  EXPECT_EQ(IntegerFrom(bench, request("#define tile 1")), 9);
  EXPECT_EQ(IntegerFrom(bench, request("#define tile 2")), 17);
  EXPECT_THAT(bench.Compile(request("#define tile 3")).log,
              testing::AllOf(testing::ContainsRegex("^! .*assert.h.gch"), HasSubstr("k.c:3:")));
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(IntegerFrom(bench, request("#define tile 1\n#define NDEBUG 1")), 8);
  }
}

TEST(HostC, LinksWithTheCLibraryOnceAConfigNeedsItsVersions) {
  const Device gcc = DiscoverDevices({.language = "c"}).devices.at(0);
  if (!gcc.toolkit.starts_with("gcc")) GTEST_SKIP() << "the first C compiler is not GCC";
  const auto second_config = [&](const std::string& call) {
    Workbench bench(gcc, "c");
    const std::string source =
        "#include \"math.h\"\n#include <omp.h>\n#include <string.h>\nint missing(void);\n"
        "void k(int* x) { memset(x, 0, *x); *x = omp_in_parallel() + call; }";
    EXPECT_EQ(IntegerFrom(bench, {.source = "#define call 1\n" + source, .entries = {"k"}}), 1);
    const CompileRequest request = {.source = "#define call " + call + "\n" + source,
                                    .entries = {"k"}};
    const Compilation built = bench.Compile(request);
    EXPECT_EQ(built.ok ? IntegerFrom(bench, request) : 2, 2);
    return built;
  };
  EXPECT_THAT(second_config("2").artifact, testing::Not(HasSubstr("libc.so")));
  EXPECT_THAT(second_config("1 + exp(*x)").artifact, HasSubstr("GLIBC_2.29"));
  EXPECT_THAT(second_config("missing()").log, HasSubstr("undefined reference to `missing'"));
  EXPECT_THAT(second_config("omp_missing()").log, HasSubstr("undefined reference"));
}

TEST(HostC, PassesMoreArgumentsThanThereAreRegistersAndComplexOnes) {
  std::string parameters;
  std::string sum;
  Workbench bench = HostBench("c");
  const Argument out = bench.Upload(std::vector{0.0});
  Step step{"k", {}, 0, {out, Scalar(std::complex(0.F, 0.5F), {NumberType::Kind::kComplex, 8})}};
  for (int i = 0; i < 24; ++i) {
    parameters += (i % 2 == 0 ? ", int a" : ", double a") + std::to_string(i);
    sum += " + a" + std::to_string(i) + " * " + std::to_string(i);
    step.arguments.push_back(i % 2 == 0 ? Scalar(i) : Scalar(1.0 * i));
  }
  RunOnce(bench.Load("void k(double* out, float _Complex z" + parameters + ") { *out = __imag__ z" +
                         sum + "; }",
                     "k"),
          step);
  EXPECT_THAT(Download<double>(out), ElementsAre(0.5 + 23 * 24 * 47 / 6.0));
}

TEST(HostC, GivesTheTimeThatTheKernelReturns) {
  Workbench bench = HostBench("c");
  Program& program = bench.Load({.source = "float f(void) { return 1.5f; }\n"
                                           "double d(void) { return 2.25; }\nvoid v(void) {}",
                                 .entries = {"f", "d", "v"}});
  const RunOptions returned{.returned_time = true};
  EXPECT_EQ(program.Prepare(std::vector<Step>{{"f"}, {"d"}})->Run(returned).count(), 3.75);
  EXPECT_THAT([&] { RunOnce(program, {"v"}, returned); }, IsRefused("must return its time"));
}

TEST(HostC, LinksTheJobsLibrariesAndReportsAMissingFunctionWhenCompiling) {
  const TempDir folder;
  WriteFile(folder.path() / "answer.c", "int answer(void) { return 42; }");
  ASSERT_TRUE(RunAndCapture({.argv = {"gcc", "-shared", "-fPIC", "answer.c", "-olibanswer.so"},
                             .working_dir = folder.path()})
                  .ok());
  Workbench bench = HostBench("c");
  CompileRequest request{.source = "int answer(void); void k(int* x) { *x = answer(); }",
                         .entries = {"k"}};
  EXPECT_THAT(bench.Compile(request).log, HasSubstr("undefined reference to `answer'"));
  request.options = {"-L" + folder.path().string()};
  request.libraries = {"answer"};
  EXPECT_EQ(IntegerFrom(bench, request), 42);
}

TEST(HostC, SwitchesOpenMpOnForADirectiveInAHeaderAndSurvivesUnloadingIt) {
  const TempDir folder;
  WriteFile(folder.path() / "team.h", R"(
static int team(void) {
  int n = 0;
#  pragma omp parallel num_threads(3) reduction(+ : n)
  n += 1;
  return n;
})");
  for (int load = 0; load < 2; ++load) {
    Workbench bench = HostBench("c");
    EXPECT_EQ(IntegerFrom(bench, {.source = "#include \"team.h\"\nvoid k(int* x) { *x = team(); }",
                                  .folder = folder.path(),
                                  .entries = {"k"}}),
              3);
  }
}

TEST(HostC, SwitchesOpenAccOnOnlyWhereItIsUsed) {
  Workbench bench = HostBench("c");
  const auto is_on = [&](const std::string& directive) {
    return IntegerFrom(bench, {.source = "void k(int* x) {\n" + directive +
                                         "\n#ifdef _OPENACC\n*x = 1;\n#endif\n}",
                               .entries = {"k"}}) == 1;
  };
  EXPECT_TRUE(is_on("#pragma acc wait"));
  EXPECT_FALSE(is_on(""));
}

TEST(HostCxx, CallsTemplatesInNamespacesWhoseStaticsAreEachConfigsOwn) {
  Workbench bench = HostBench("c++");
  const CompileRequest request{.source = R"(
#include <vector>
namespace my {
template <typename T, int n>
void count(T* x) {
  static std::vector<T> kept;
  kept.resize(kept.size() + n);
  *x = kept.size();
}
})",
                               .entries = {"my::count<int, 5>"}};
  EXPECT_EQ(IntegerFrom(bench, request), 5);
  EXPECT_EQ(IntegerFrom(bench, request), 5);
}

class HostFortran : public testing::Test {
 protected:
  void SetUp() override {
    if (DiscoverDevices({.language = "fortran"}).devices.empty()) GTEST_SKIP() << "no gfortran";
    bench.emplace(HostBench("fortran"));
  }

  std::optional<Workbench> bench;
};

TEST_F(HostFortran, FindsProceduresByEveryNameAndPassesScalarsAsEachTakesThem) {
  const std::vector<std::string> entries = {"Maths::Scale", "shift", "c_twice"};
  Program& program = bench->Load({.source = R"(
#define STEP 3
module maths
contains
  subroutine scale(x, a, n)
    integer :: n
    real(8) :: x(n), a
    x = a * x
    a = 0
  end subroutine
  subroutine twice(x, n) bind(c, name="c_twice")
    use iso_c_binding
    integer(c_int), value :: n
    real(c_double) :: x(n)
    !$omp parallel do
    do i = 1, n
      x(i) = 2 * x(i)
    end do
  end subroutine
end module
subroutine shift(x)
  real(8) :: x(*)
  x(1) = x(1) + STEP
end subroutine)",
                                  .entries = entries});
  const Argument x = bench->Upload(std::vector{1.0, 2.0});
  const auto launch =
      program.Prepare(std::vector<Step>{{entries[0], {}, 0, {x, Scalar(5.0), Scalar(2)}},
                                        {entries[1], {}, 0, {x}},
                                        {entries[2], {}, 0, {x, Scalar(2)}}});
  (void)launch->Run({});
  (void)launch->Run({});
  EXPECT_THAT(Download<double>(x), ElementsAre(166, 200));
  EXPECT_THAT([&] { return Prepare(program, {entries[0], {}, 0, {x, Scalar(5.F), Scalar(2)}}); },
              IsRefused("argument 2"));
}

TEST_F(HostFortran, ReadsFixedFormByTheFilesName) {
  EXPECT_EQ(IntegerFrom(*bench, {.source = "C     A COMMENT\n      SUBROUTINE K(N)\n      N = 4\n"
                                           "     &  + 3\n      END\n",
                                 .file_name = "old.f",
                                 .entries = {"K"}}),
            7);
}

TEST_F(HostFortran, ExplainsEntriesThatCannotBeCalled) {
  CompileRequest request{.source =
                             "module m\ncontains\nsubroutine k(x)\nreal :: x(:)\nx = 1\n"
                             "end subroutine\nend module",
                         .entries = {"k"}};
  EXPECT_THAT(bench->Compile(request).log, HasSubstr("assumed shape"));
  request.entries = {"other"};
  EXPECT_THAT(bench->Compile(request).log, HasSubstr("the source has: m::k"));
}

}  // namespace
}  // namespace tunefleet::agent
