#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <functional>

#include "agent/verify/random_fill.h"
#include "agent/verify/vectorised.h"
#include "core/base/random.h"
#include "tests/agent/verify/outputs.h"

namespace tunefleet::agent {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using enum ElementType;

Numbers Each(std::size_t count, const std::function<double(std::size_t)>& element) {
  Numbers numbers;
  for (std::size_t i = 0; i < count; ++i) numbers.push_back(element(i));
  return numbers;
}

Numbers Uniform(std::size_t count, double low, double high, std::uint64_t seed = 1) {
  Random random(seed);
  return Each(count, [&](std::size_t) { return low + (high - low) * random.Uniform(); });
}

// The output `y`, and inputs by their names.
struct Judge {
  Judge(ElementType type, const Numbers& values, const std::map<std::string, Numbers>& inputs = {},
        const std::optional<Tolerance>& tolerance = {}, const Judge* own = nullptr)
      : argument(OutputOf(type, values.size())),
        right(argument, tolerance.value_or(argument.tolerance), "the baseline",
              ContentsOf(type, values), {}, [&] {
                InputData data{.on_own_data = own != nullptr ? &own->right : nullptr};
                for (const auto& [name, input] : inputs)
                  data.inputs.push_back({name, type, ContentsOf(type, input)});
                return data;
              }()) {}

  std::string operator()(const Numbers& got) const { return FaultOf(right, argument, got); }

  ResolvedArgument argument;
  RightOutput right;
};

TEST(Formats, AgreeWithTheElementTypesOnEvery16BitNumber) {
  for (const ElementType type : {kFloat16, kBfloat16}) {
    WithFloatFormat(type, [&]<typename Format>(Format) {
      for (std::uint32_t pattern = 0; pattern <= 0xffff; ++pattern) {
        const double number = LoadFloat(type, reinterpret_cast<const std::byte*>(&pattern));
        const double loaded = Format::Load(pattern);
        ASSERT_TRUE(std::isnan(number) ? !std::isfinite(loaded) : loaded == number) << pattern;
        if (!std::isfinite(number)) continue;
        for (const double off : {0.0, 0.4999, 0.5, 0.5001}) {
          const double near = number + std::copysign(off * UlpOf(type, number), number);
          std::uint16_t bits = 0;
          StoreFloat(type, near, reinterpret_cast<std::byte*>(&bits));
          ASSERT_EQ(Format::Store(near), bits) << near;
        }
      }
    });
  }
}

// The definition of a random fill.
std::vector<std::byte> DrawnOneByOne(ElementType type, const RandomContents& fill,
                                     std::size_t bytes) {
  std::vector<std::byte> data(bytes);
  Random random(fill.seed);
  const ElementType part = PartTypeOf(type);
  for (std::size_t at = 0; at < bytes; at += BytesOf(part)) {
    if (IsInteger(type)) {
      const auto low = std::get<std::int64_t>(fill.low);
      const auto width = static_cast<std::uint64_t>(std::get<std::int64_t>(fill.high) - low);
      StoreInteger(type, low + static_cast<std::int64_t>(random.Below(width)), &data[at]);
      continue;
    }
    const double low = std::get<double>(fill.low);
    const double high = std::get<double>(fill.high);
    for (int draw = 0; draw < 16; ++draw) {
      const volatile double offset = (high - low) * random.Uniform();
      StoreFloat(part, low + offset, &data[at]);
      if (const double stored = LoadFloat(part, &data[at]); stored >= low && stored < high) break;
    }
  }
  return data;
}

TEST(RandomFill, IsTheSameAsDrawingOneByOne) {
  const auto expect_same = [](ElementType type, const Value& low, const Value& high) {
    const RandomContents fill{.low = low, .high = high, .seed = 7};
    std::vector<std::byte> data(3001 * BytesOf(type));
    FillRandomly(type, fill, data);
    EXPECT_TRUE(data == DrawnOneByOne(type, fill, data.size()))
        << NameOf(type) << " to " << ToText(high);
  };
  for (const ElementType type :
       {kFloat16, kBfloat16, kFloat32, kFloat64, kComplex64, kComplex128}) {
    for (const auto& [low, high] :
         {std::pair{0.0, 1.0}, {-1e-5, 1e-6}, {300.0, 301.0}, {1.0001, 1.0002}}) {
      expect_same(type, low, high);
    }
  }
  for (const ElementType type : {kInt8, kInt16, kInt32, kInt64})
    expect_same(type, std::int64_t{-27}, std::int64_t{100});
  expect_same(kBool, std::int64_t{0}, std::int64_t{2});
  expect_same(kUint8, std::int64_t{5}, std::int64_t{6});
  expect_same(kUint64, std::int64_t{0}, std::int64_t{3} << 61);
}

TEST(RightOutput, FindsOneWrongElementAnywhere) {
  for (const ElementType type :
       {kFloat16, kBfloat16, kFloat32, kFloat64, kComplex64, kComplex128}) {
    const Numbers values = Uniform(4133, -1, 1);
    const Judge judge(type, values);
    Numbers close = values;
    for (double& x : close) x = Rounded(type, x) + UlpOf(type, x);
    EXPECT_THAT(judge(close), IsEmpty()) << NameOf(type);
    for (const std::size_t index : {0, 2047, 4096, 4132}) {
      for (const double wrong : {3.0, HUGE_VAL, std::nan("")}) {
        Numbers got = close;
        got[index] = wrong;
        EXPECT_THAT(judge(got), HasSubstr("y[" + std::to_string(index) + "]")) << NameOf(type);
      }
    }
  }
}

TEST(RightOutput, IgnoresMasksHoweverFewElementsAreReal) {
  for (const std::size_t every : {2, 100'000}) {
    Numbers values = Uniform(300'000, 0.5, 1);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % every == 1 ? values[i] : -1e9;
    Numbers got = values;
    got[1] = 0;
    EXPECT_THAT(Judge(kFloat32, values)(got), HasSubstr("y[1]"));
    EXPECT_THAT(Judge(kFloat32, values, {}, Tolerance{1e-2, 0, 5e-4, true})(got),
                HasSubstr("y[1]"));
  }
  EXPECT_THAT(Judge(kFloat32, {-1e9, -1e9, 1, 1})({-1e9, -1e9, 1, 0}), HasSubstr("y[3]"));
}

TEST(RightOutput, SeesASparseUpdateThatIsSkipped) {
  const Numbers before = Uniform(300'000, 1, 2);
  Numbers after = before;
  after[7] += 1e-4;
  after[200'000] += 1e-4;
  const Judge judge(kFloat32, after, {{"y", before}});
  EXPECT_THAT(judge.right.blind_spot().why, IsEmpty());
  after[7] = before[7];
  EXPECT_THAT(judge(after), HasSubstr("y[7]"));
}

TEST(RightOutput, DoesNotTightenAGivenTolerance) {
  const Numbers before = Uniform(100, 1, 2);
  const Numbers after = Each(100, [&](std::size_t i) { return before[i] + 1e-4; });
  const Judge judge(kFloat32, after, {{"y", before}}, Tolerance{1e-3, 0, 5e-5, true});
  EXPECT_THAT(judge(before), IsEmpty());
  EXPECT_THAT(judge.right.blind_spot().why, HasSubstr("changes y by less than is tolerated"));
}

TEST(RightOutput, KnowsWhenItCannotTell) {
  const Numbers before = Each(100, [](std::size_t i) { return 1 + static_cast<double>(i) / 128; });
  const Numbers after = Each(100, [&](std::size_t i) { return before[i] + 0x1p-7; });
  EXPECT_THAT(Judge(kBfloat16, before, {{"y", before}}).right.blind_spot().why,
              HasSubstr("leaves y as it was"));
  EXPECT_THAT(Judge(kBfloat16, after, {{"x", before}}).right.blind_spot().why,
              HasSubstr("a copy of x"));
  const Judge in_place(kBfloat16, after, {{"y", before}});
  EXPECT_THAT(in_place.right.blind_spot().why, Not(IsEmpty()));
  EXPECT_THAT(in_place(before), HasSubstr("y is left as it was"));
}

TEST(RightOutput, PassesRoundingInAConstantOrACopyByNature) {
  const auto noisy = [](const Numbers& exact, std::uint64_t seed) {
    const Numbers noise = Uniform(exact.size(), -6e-7, 6e-7, seed);
    return Each(exact.size(), [&](std::size_t i) { return exact[i] + noise[i]; });
  };
  const Numbers x = Uniform(1000, -1, 1, 9);
  for (const Numbers& exact : {x, Numbers(1000, 1), Numbers(1, 0.7)}) {
    const Judge judge(kFloat32, noisy(exact, 2), {{"x", x}});
    EXPECT_THAT(judge(noisy(exact, 3)), IsEmpty());
    EXPECT_THAT(judge(exact), IsEmpty());
    EXPECT_THAT(judge.right.blind_spot().why, IsEmpty());
  }
}

TEST(RightOutput, PassesTheDriftOfVeryLongSums) {
  const Numbers exact = Uniform(16, 523'700, 524'800);
  const Judge judge(kFloat32, Each(16, [&](std::size_t i) { return exact[i] - 270; }),
                    {{"x", Numbers(1 << 23)}});
  EXPECT_THAT(judge(exact), IsEmpty());
}

TEST(RightOutput, OnOtherDataLetsAFewThresholdsFallEitherWay) {
  Numbers flags(100'000, 1);
  const ResolvedArgument argument = OutputOf(kUint8, flags.size());
  const Judge own(kUint8, flags);
  const RightOutput other(argument, {}, "the baseline", ContentsOf(kUint8, flags), {},
                          {{{"x", kFloat32, ContentsOf(kFloat32, {1})}}, &own.right});
  flags[5] = 0;
  EXPECT_THAT(own(flags), HasSubstr("y[5]"));
  EXPECT_THAT(FaultOf(other, argument, flags), IsEmpty());
  std::fill_n(flags.begin(), 10, 0);
  EXPECT_THAT(FaultOf(other, argument, flags), Not(IsEmpty()));
}

TEST(RightOutput, HoldsNanToNan) {
  const double nan = std::nan("");
  const Judge judge(kFloat32, {1, nan, 3});
  EXPECT_THAT(judge({1, -nan, 3}), IsEmpty());
  EXPECT_THAT(judge({1, 2, 3}), HasSubstr("y[1] is 2, but the baseline has NaN"));
  EXPECT_THAT(judge({nan, nan, 3}), HasSubstr("y[0] is NaN"));
  EXPECT_THROW(Judge(kFloat32, {nan, nan}), Failure);
}

TEST(RightOutput, OnOtherDataLeavesOutWhatHasNoStableValue) {
  const Judge own(kFloat32, Uniform(1000, 0.4, 0.6));
  EXPECT_THAT(Judge(kFloat32, {1, std::nan(""), HUGE_VAL}, {}, {}, &own)({1, 5, 0}), IsEmpty());

  // A mean whose weights add up to almost nothing.
  Numbers ratios = Uniform(1000, -1, 1);
  ratios[5] = 3e4;
  const Judge other(kFloat32, ratios, {}, {}, &own);
  ratios[5] = 3.1e4;
  EXPECT_THAT(other(ratios), IsEmpty());
  EXPECT_THAT(other.right.blind_spot().why, Not(IsEmpty()));

  // An activation squashes half of the values, which is no reason to leave them out.
  const Numbers sums = Uniform(1000, -20, 20);
  const Judge silu(kFloat32,
                   Each(1000,
                        [&](std::size_t i) {
                          return sums[i] / (1 + std::exp(-sums[i])) * (i % 3 == 0 ? 1 : 1e-3);
                        }),
                   {}, {}, &own);
  EXPECT_THAT(silu(sums), HasSubstr("y["));

  // A million signed terms that happen to cancel.
  const Judge total(kFloat32, {5e5});
  const Judge cancelled(kFloat32, {0.01}, {{"x", Numbers(1'000'000)}}, {}, &total);
  EXPECT_THAT(cancelled({0.03}), IsEmpty());
  EXPECT_THAT(cancelled({3}), HasSubstr("y[0]"));
}

}  // namespace
}  // namespace tunefleet::agent
