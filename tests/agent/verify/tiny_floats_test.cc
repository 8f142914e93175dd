// Floats of 8 bits or fewer.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "agent/verify/random_fill.h"
#include "core/base/random.h"
#include "tests/agent/verify/outputs.h"

namespace tunefleet::agent {
namespace {

using testing::HasSubstr;

class TinyFloats : public testing::TestWithParam<ElementType> {};

TEST_P(TinyFloats, AFillHoldsEveryValueOfItsRange) {
  const ElementType type = GetParam();
  std::vector<std::byte> data(1 << 14);
  FillRandomly(type, {.low = -6.5, .high = 6.5, .seed = 1}, data);
  std::set<double> seen;
  for (const std::byte& element : data) {
    std::byte again{};
    seen.insert(LoadFloat(type, &element));
    StoreFloat(type, LoadFloat(type, &element), &again);
    ASSERT_EQ(again, element);
  }
  for (const double value : {-6.0, -1.5, 0.5, 1.0, 3.0, 6.0}) EXPECT_TRUE(seen.contains(value));
  EXPECT_GE(*seen.begin(), -6.5);
  EXPECT_LT(*seen.rbegin(), 6.5);
}

TEST_P(TinyFloats, AnotherRoundingPassesAndFaultsDoNot) {
  const ElementType type = GetParam();
  Random random(1);
  Numbers exact(4096);
  for (double& number : exact) number = static_cast<double>(random.Below(12000)) / 1000 - 6;
  const ResolvedArgument y = OutputOf(type, exact.size());
  const RightOutput right(y, y.tolerance, "the baseline", ContentsOf(type, exact), {}, {});
  const auto fault_of = [&](auto change) {
    Numbers got = exact;
    for (std::size_t i = 0; i < got.size(); ++i) got[i] = change(i, got[i]);
    return FaultOf(right, y, got);
  };
  EXPECT_EQ(fault_of([](std::size_t i, double x) { return x * (i % 2 ? 1.003 : 0.997); }), "");
  const auto large = std::ranges::find_if(exact, [](double x) { return x > 5.5; });
  EXPECT_THAT(fault_of([&](std::size_t, double x) { return x == *large ? 3 : x; }),
              HasSubstr("] is 3, but the baseline has"));
  // Cutting digits off, in place of rounding, is never more than one step away.
  EXPECT_THAT(fault_of([&](std::size_t, double x) {
                const double step = UlpOf(type, std::abs(x));
                return std::trunc(x / step) * step;
              }),
              HasSubstr("throughout"));
}

TEST_P(TinyFloats, StepsInOneDirectionAreAFault) {
  const ElementType type = GetParam();
  const auto fault_of = [&](std::size_t count, auto steps_at) {
    Numbers exact(count);
    Numbers got(count);
    for (std::size_t i = 0; i < count; ++i) {
      exact[i] = i % 4 < 2 ? 3 : -1.5;
      got[i] = exact[i] + steps_at(i) * std::copysign(UlpOf(type, std::abs(exact[i])), exact[i]);
    }
    const ResolvedArgument y = OutputOf(type, count);
    return FaultOf(RightOutput(y, y.tolerance, "the baseline", ContentsOf(type, exact)), y, got);
  };
  EXPECT_EQ(fault_of(1000, [](std::size_t i) { return i < 200 ? (i % 2 ? 1 : -1) : 0; }), "");
  EXPECT_EQ(fault_of(1000, [](std::size_t i) { return i < 50 ? 1 : 0; }), "");
  EXPECT_EQ(fault_of(4, [](std::size_t) { return 1; }), "");
  EXPECT_THAT(fault_of(1000, [](std::size_t i) { return i < 200 ? -1 : 0; }),
              HasSubstr("20% of its elements are off in the same direction"));
  EXPECT_THAT(fault_of(63, [](std::size_t) { return 1; }), HasSubstr("the same direction"));
}

TEST_P(TinyFloats, AnOutputThatSaturatesOrVanishesIsABlindSpot) {
  const ElementType type = GetParam();
  const ResolvedArgument y = OutputOf(type, 1000);
  const auto with_saturated = [&](std::size_t count, double others) {
    Numbers exact(y.count, others);
    std::fill_n(exact.begin(), count, -60000);
    return RightOutput(y, y.tolerance, "the baseline", ContentsOf(type, exact));
  };
  EXPECT_THAT(with_saturated(900, 1).blind_spot().why,
              HasSubstr("90% of the right y is at the end"));
  EXPECT_TRUE(with_saturated(900, 1).blind_spot().hides_work);
  EXPECT_EQ(with_saturated(300, 1).blind_spot().why, "");
  EXPECT_THAT(with_saturated(0, 1e-9).blind_spot().why, HasSubstr("rounds to 0"));
}

TEST_P(TinyFloats, RightValuesAreRoundedButNotClamped) {
  const auto convert = [](const Numbers& numbers) {
    return ContentsOf(ElementType::kFloat32, numbers)
        .Converted(ElementType::kFloat32, GetParam(), "y.npy");
  };
  EXPECT_EQ(LoadFloat(GetParam(), convert({6.1}).bytes().data()), 6);
  EXPECT_THAT([&] { return convert({1, 1e5}); },
              testing::ThrowsMessage<Failure>(HasSubstr("element 1 of y.npy is 100000")));
}

TEST_P(TinyFloats, OnSignedDataAnotherOrderPassesAndAMissingTermDoesNot) {
  constexpr int kTerms = 1024;
  const ElementType type = GetParam();
  Random random(2);
  const auto draw = [&] { return static_cast<double>(random.Below(1500)) / 1000 - 0.75; };
  Numbers exact(512);
  Numbers in_halves = exact;
  Numbers without_last = exact;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    for (int k = 0; k < kTerms; ++k) {
      const double term = draw() * draw() / 2;
      without_last[i] = exact[i];
      exact[i] += term;
      in_halves[i] = Rounded(ElementType::kFloat16, in_halves[i] + term);
    }
  }
  exact[0] = in_halves[0] = without_last[0] = 3;
  const ResolvedArgument y = OutputOf(type, exact.size());
  const RightOutput own(y, y.tolerance, "the baseline", ContentsOf(type, exact));
  const RightOutput right(y, y.tolerance, "the baseline", ContentsOf(type, exact), {},
                          {.on_own_data = &own});
  EXPECT_EQ(FaultOf(right, y, in_halves), "");
  // In 4 bits such a term moves no element by more than a step.
  if (type != ElementType::kFloat4E2M1) {
    EXPECT_NE(FaultOf(right, y, without_last), "");
  }
  exact[0] = 0;
  EXPECT_THAT(FaultOf(right, y, exact), HasSubstr("y[0] is 0"));
}

INSTANTIATE_TEST_SUITE_P(, TinyFloats,
                         testing::Values(ElementType::kFloat4E2M1, ElementType::kFloat8E4M3,
                                         ElementType::kFloat8E5M2),
                         [](const auto& type) { return std::string(NameOf(type.param)); });

}  // namespace
}  // namespace tunefleet::agent
