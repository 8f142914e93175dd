// Floats of 8 bits or fewer.

#include <gmock/gmock.h>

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

INSTANTIATE_TEST_SUITE_P(, TinyFloats,
                         testing::Values(ElementType::kFloat4E2M1, ElementType::kFloat8E4M3,
                                         ElementType::kFloat8E5M2),
                         [](const auto& type) { return std::string(NameOf(type.param)); });

}  // namespace
}  // namespace tunefleet::agent
