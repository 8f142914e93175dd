#include "core/job/warnings.h"

#include <string>
#include <vector>

#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Warnings : public Plans {
 protected:
  static std::vector<std::string> Lines(const std::vector<Warning>& warnings) {
    std::vector<std::string> lines;
    lines.reserve(warnings.size());
    for (const Warning& warning : warnings) lines.push_back(warning.field + ": " + warning.text);
    return lines;
  }

  [[nodiscard]] std::vector<std::string> Of(const Keys& keys) const {
    return Lines(WarningsFor(PlanWith(keys)));
  }

  [[nodiscard]] std::vector<std::string> OfSource(const std::string& source,
                                                  const std::string& options = "[]") const {
    Write("k.cl", source);
    return Of({{"kernel", "{file: k.cl, entry: k, options: " + options + "}"},
               {"parameters", "{t: [2, 4], tile: [1, 2]}"}});
  }
};

TEST_F(Warnings, AJobWithNoMarkedOutput) {
  const std::string unmarked = "[{name: y, type: float, size: n}]";
  EXPECT_THAT(Of({}), IsEmpty());
  EXPECT_THAT(Of({{"arguments", unmarked}}), ElementsAre(HasSubstr("`access: write`")));
  EXPECT_THAT(Of({{"arguments", unmarked}, {"verify", "false"}}), IsEmpty());
  EXPECT_THAT(Of({{"arguments", "[{name: y, type: int, value: 1}]"}}), IsEmpty());
}

TEST_F(Warnings, AParameterThatNothingReads) {
  EXPECT_THAT(OfSource("#ifndef TILE\n#define TILE 1\n#endif\nint tiles;"),
              ElementsAre(AllOf(HasSubstr("parameters.tile: "), HasSubstr("mean \"TILE\"?"))));
  EXPECT_THAT(OfSource("int a[tile];"), IsEmpty());
  EXPECT_THAT(OfSource("", "['-DA={tile}']"), IsEmpty());
  Write("k.h", "int a[tile];");
  EXPECT_THAT(OfSource("#include \"k.h\"\n"), IsEmpty());
  EXPECT_THAT(Of({{"parameters", "{t: [2, 4], fixed: [1]}"}}), IsEmpty());
  EXPECT_THAT(Of({{"parameters", "{t: [2], u: [1, 2]}"}, {"constraints", "[u > 0]"}}),
              ElementsAre(HasSubstr("parameters.u: ")));
}

TEST_F(Warnings, ASourceThatOverridesAParameter) {
  EXPECT_THAT(OfSource("/* a\n */\n # define tile 1\n"),
              ElementsAre(AllOf(HasSubstr("k.cl:3 defines"), HasSubstr("`#ifndef tile`"))));
  for (const char* harmless :
       {"#ifndef tile\n#define tile 1\n#endif\n", "/*\n#define tile 1\n*/", "// #define tile 1",
        "#if 0\n#define tile 1\n#endif", "#define tile 1\n#undef tile\n", "#define tiles tile",
        "#ifndef kernel_tuner\n#else\n#define tile 1\n#endif", "#endif\n#\n#else\ntile /"}) {
    EXPECT_THAT(OfSource(harmless), IsEmpty()) << harmless;
  }
}

TEST_F(Warnings, DefaultsThatKernelTunerWouldSkip) {
  const std::string source = "#ifndef kernel_tuner\n#define tile 1\n#endif\n";
  EXPECT_THAT(OfSource(source), ElementsAre(HasSubstr("add -Dkernel_tuner")));
  EXPECT_THAT(OfSource(source, "[-Dkernel_tuner]"), IsEmpty());
}

TEST_F(Warnings, BlocksThatNoGpuTakes) {
  Keys keys = {{"parameters", "{t: [16, 64], u: [8, 16]}"},
               {"launch", "{block: [t, u + 1], grid: [1]}"}};
  EXPECT_THAT(Of(keys), ElementsAre(AllOf(HasSubstr("about 25%"),
                                          HasSubstr("`t * (u + 1) <= device.max_threads`"))));
  keys["constraints"] = "[t * u < 1024]";
  EXPECT_THAT(Of(keys), IsEmpty());
}

TEST_F(Warnings, AMacroThatIsAnArgumentTooIsASuspect) {
  Keys keys = {{"arguments", "[{name: t, type: int, value: t}]"}};
  EXPECT_THAT(Lines(SuspectsOfCompileError(PlanWith(keys))), ElementsAre(HasSubstr("as: none")));
  keys["parameters"] = "{t: {values: [2, 4], as: none}}";
  EXPECT_THAT(SuspectsOfCompileError(PlanWith(keys)), IsEmpty());
}

TEST_F(Warnings, KernelTunersTimeIsPointedToOurs) {
  for (const char* metrics : {"{rate: n / time}", R"({rate: 'n / p["time"]'})"}) {
    EXPECT_THAT(RefusalOf([&] { return PlanWith({{"metrics", metrics}}); }),
                HasSubstr("the time is `time_ms`"));
  }
}

}  // namespace
}  // namespace tunefleet
