#include "agent/command/output_file.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "agent/verify/failure.h"
#include "platform/system/file.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

using testing::HasSubstr;
using Format = ResolvedOutput::Format;

// "ok", a blind spot, or the failure.
std::string Verdict(const std::string& got, const std::string& right,
                    ResolvedOutput output = {}) try {
  const TempDir folder;
  output.file = "out";
  if (output.compare == v1::COMPARE_NONE) output.compare = v1::COMPARE_ELEMENTS;
  const auto read = [&](const std::string& bytes) {
    WriteFile(folder.path() / "out", bytes);
    return ReadOutputFile(output, folder.path() / "out");
  };
  const std::string blind_spot = CheckOutputFile(output, {}, read(got), read(right), "it").why;
  return blind_spot.empty() ? "ok" : "blind: " + blind_spot;
} catch (const Failure& failure) {
  return failure.what();
}

std::string Lines(int count, const auto& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += line(i) + "\n";
  return text;
}

TEST(TextOutputTest, WordsAndIntegersAreExactAndOtherNumbersClose) {
  EXPECT_EQ(Verdict("n=3,\te = 1.0000001D+02\r\n\n", "n = +3, e = 100.0"), "ok");
  EXPECT_EQ(Verdict("a\nfailed 1", "a\npassed 1"),
            R"(line 2 of out has "failed" where it has "passed")");
  EXPECT_THAT(Verdict("1000001", "1000000"), HasSubstr("line 1"));
  EXPECT_THAT(Verdict("18446744073709551614", "18446744073709551615"), HasSubstr("line 1"));
  EXPECT_THAT(Verdict("1 2", "1 2 3"), HasSubstr(R"(has no more where it has "3")"));
  EXPECT_THAT(Verdict("1\n2", "1"), HasSubstr("2 lines"));
  EXPECT_THAT(Verdict("0.6", "0.5"), HasSubstr("out[0] is 0.6"));
  EXPECT_THAT(Verdict("1.5 nan", "1.5 2.5"), HasSubstr("out[1] is NaN"));
  EXPECT_THAT(Verdict("1.5 2.5", "1.5 nan"), HasSubstr("out[1] is 2.5, but it has NaN"));
  EXPECT_THAT(Verdict("2e300", "1e300"), HasSubstr("out[0] is"));
  EXPECT_THAT(Verdict(std::string("a\0", 2), "a"), HasSubstr("give it a `type`"));
}

TEST(TextOutputTest, AToleranceOfItsOwnAppliesToEveryNumber) {
  EXPECT_EQ(Verdict("101 0.6", "100 0.5", {.file = "", .atol = 1}), "ok");
  EXPECT_THAT(Verdict("1.00000001", "1.0", {.file = "", .rtol = 1e-12}), HasSubstr("out[0] is"));
}

TEST(TextOutputTest, LargeNumbersDoNotExcuseErrorsInSmallOnesOfAnotherKind) {
  EXPECT_THAT(Verdict("energy 1.5e9 drift 0.25", "energy 1.5e9 drift 0.5"),
              HasSubstr(R"(out (after "drift")[0] is 0.25)"));
  const auto table = [](double scale) {
    return Lines(9,
                 [&](int i) { return fmt::format("{} {:e} {:e}", i, 1e9 * (i + 1), scale * i); });
  };
  EXPECT_EQ(Verdict(table(1.0000001), table(1)), "ok");
  EXPECT_THAT(Verdict(table(2), table(1)), HasSubstr("out (column 3)[1] is 2"));
}

TEST(TextOutputTest, HugeNumbersExcuseSmallOnesBesideThemOnlyAsFarAsTheyDifferThemselves) {
  EXPECT_THAT(Verdict("1.5e9 2.5e9 0.7 3.5e9", "1.5e9 2.5e9 0.5 3.5e9"),
              HasSubstr("out[2] is 0.7"));
  EXPECT_THAT(Verdict("1e300 2e300 0.0", "1e300 2e300 3.5"), HasSubstr("out[2] is 0"));
  EXPECT_EQ(Verdict("1.5e9 2.5e9 2e-7 3.5e9", "1.5e9 2.5e9 -1e-7 3.5e9"), "ok");
  EXPECT_EQ(Verdict("1.5000001e9 2.5e9 64.0 3.5e9", "1.5e9 2.5e9 -128.0 3.5e9"), "ok");
}

TEST(TextOutputTest, NumbersThatHideWorkAreNotMadeUpForByOthers) {
  EXPECT_THAT(Verdict("sum 1.5 rest inf", "sum 1.5 rest inf"), HasSubstr("blind: 100% of"));
}

TEST(TextOutputTest, AFewNumbersMayRoundTheOtherWay) {
  const auto wave = [](double error) {
    return Lines(2000, [&](int i) { return fmt::format("{:.3f}", std::sin(i) + error); });
  };
  ASSERT_NE(wave(1e-5), wave(0));
  EXPECT_EQ(Verdict(wave(1e-5), wave(0)), "ok");
  EXPECT_THAT(Verdict(wave(1e-3), wave(0)), HasSubstr("but it has"));
}

TEST(TextOutputTest, LinesMayComeInAnyOrderIfTheJobSaysSo) {
  const ResolvedOutput sorted{.file = "", .compare = v1::COMPARE_SORTED};
  EXPECT_EQ(Verdict("10.0 b\n9.9999 a\nend", "end\n9.99991 a\n1e1 b", sorted), "ok");
  EXPECT_THAT(Verdict("1 b\n2 a", "1 a\n2 b", sorted), HasSubstr("line 1"));
}

TEST(TextOutputTest, NothingButSpacesOrNanVerifiesNothing) {
  EXPECT_EQ(Verdict("\n", ""), "blind: out is empty");
  EXPECT_THAT(Verdict("sum nan", "sum -nan"), testing::StartsWith("blind"));
  EXPECT_EQ(Verdict("sum 1.5 rest nan", "sum 1.5 rest nan"), "ok");
}

std::string BytesOfFloats(const std::vector<float>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)};
}

TEST(ArrayOutputTest, RawElementsAreComparedAsABuffersAre) {
  ResolvedOutput raw{.file = "", .format = Format::kRaw, .type = ElementType::kFloat32};
  const std::string right = BytesOfFloats({1, 2, 3});
  EXPECT_EQ(Verdict(BytesOfFloats({1, 2.000001F, 3}), right, raw), "ok");
  EXPECT_THAT(Verdict(BytesOfFloats({3, 2, 1}), right, raw), HasSubstr("out[0] is 3"));
  EXPECT_THAT(Verdict(BytesOfFloats({1, 2}), right, raw), HasSubstr("2 elements, but it has 3"));
  EXPECT_THAT(Verdict(right + "x", right, raw), HasSubstr("no whole number"));
  raw.compare = v1::COMPARE_SUM;
  EXPECT_EQ(Verdict(BytesOfFloats({6}), right, raw), "ok");
  EXPECT_THAT(Verdict("", right, raw), HasSubstr("0 elements"));
}

std::string Array(const std::string& type, const std::string& shape, const std::string& elements) {
  std::string dict = "{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + "}";
  dict.resize(118, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + dict + elements;
}

TEST(ArrayOutputTest, ANpyFileMustHaveTheBaselinesTypeAndShape) {
  const ResolvedOutput npy{.file = "", .format = Format::kNpy};
  const std::string six = BytesOfFloats({1, 2, 3, 4, 5, 6});
  const std::string right = Array("<f4", "(2, 3)", six);
  EXPECT_EQ(Verdict(Array("<f4", "(2, 1, 3)", six), right, npy), "ok");
  EXPECT_THAT(Verdict(Array("<f4", "(3, 2)", six), right, npy), HasSubstr("3 x 2 elements"));
  EXPECT_THAT(Verdict(Array("<f2", "(2, 3)", six.substr(12)), right, npy), HasSubstr("float16"));
  EXPECT_THAT(Verdict(right.substr(0, 130), right, npy), HasSubstr("out is truncated"));
  EXPECT_THAT(Verdict("", right, npy), HasSubstr("out is truncated"));
}

}  // namespace
}  // namespace tunefleet::agent
