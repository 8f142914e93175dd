#include "core/space/space.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>

#include "core/expr/expression.h"

namespace tunefleet {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

Parameter Axis(std::string name, std::string_view values) {
  return {std::move(name), Expression(values).EvaluateList()};
}

// p0, p1, ..., each from 0 to 9.
SpaceSpec Digits(int count) {
  SpaceSpec spec;
  for (int i = 0; i < count; ++i)
    spec.parameters.push_back(Axis(fmt::format("p{}", i), "range(10)"));
  return spec;
}

std::string RefusalOf(const SpaceSpec& spec) {
  try {
    return "accepted " + Space(spec).ValidCountText();
  } catch (const Error& error) {
    return error.field() + ": " + error.what();
  }
}

SpaceSpec RandomSpec(Random& random) {
  SpaceSpec spec;
  const std::uint64_t count = 1 + random.Below(5);
  for (std::uint64_t i = 0; i < count; ++i) {
    spec.parameters.push_back(
        Axis(fmt::format("p{}", i), fmt::format("range({})", 1 + random.Below(4))));
  }
  const std::array forms = {"p{0} <= p{1}", "p{0} % p{1} == 0", "p{0} + p{1} != p{2} and p{2} < 3",
                            "p{0} == 0 or p{1} // p{0} < 2", "p{2} != 1"};
  for (std::uint64_t left = random.Below(4); left > 0; --left) {
    const std::array names = {random.Below(count), random.Below(count), random.Below(count)};
    spec.constraints.push_back(
        fmt::format(fmt::runtime(forms[random.Below(forms.size())]), names[0], names[1], names[2]));
  }
  return spec;
}

TEST(Space, MatchesPlainEnumeration) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const SpaceSpec spec = RandomSpec(random);
    const Space all({.parameters = spec.parameters});
    std::vector<Point> valid;
    for (std::uint64_t rank = 0; rank < all.size(); ++rank) {
      const Values config = all.ConfigOf(all.At(rank));
      if (std::ranges::all_of(spec.constraints,
                              [&](const auto& text) { return Expression(text).Holds(config); })) {
        valid.push_back(all.At(rank));
      }
    }
    if (valid.empty()) {
      EXPECT_THAT(RefusalOf(spec), HasSubstr("empty"));
      continue;
    }
    ASSERT_TRUE(std::ranges::is_sorted(valid));
    for (const Space& space : {Space(spec), Space(spec.parameters, valid)}) {
      ASSERT_EQ(space.size(), valid.size());
      for (std::size_t rank = 0; rank < valid.size(); ++rank)
        ASSERT_EQ(space.At(rank), valid[rank]);
      for (std::uint64_t rank = 0; rank < all.size(); ++rank) {
        ASSERT_EQ(space.Contains(all.At(rank)), std::ranges::binary_search(valid, all.At(rank)));
      }
    }
  }
}

TEST(Space, CountsTwelveParametersInPairsChainsAndStars) {
  SpaceSpec pairs = Digits(12);
  SpaceSpec chain = Digits(12);
  SpaceSpec star = Digits(12);
  for (int i = 0; i < 11; ++i) {
    if (i < 6) pairs.constraints.push_back(fmt::format("p{} <= p{}", i, i + 6));
    chain.constraints.push_back(fmt::format("p{} != p{}", i, i + 1));
    star.constraints.push_back(fmt::format("p{} != p11", i));
  }
  EXPECT_EQ(Space(pairs).size(), 27'680'640'625);   // 55^6
  EXPECT_EQ(Space(chain).size(), 313'810'596'090);  // 10 * 9^11
  EXPECT_EQ(Space(star).size(), 313'810'596'090);
}

TEST(Space, CountsAndSamplesPastSixtyFourBits) {
  SpaceSpec spec = Digits(30);
  for (int i = 0; i < 28; ++i) spec.constraints.push_back(fmt::format("p{} != p{}", i, i + 1));
  const Space space(spec);
  EXPECT_EQ(space.CartesianCountText(), "1" + std::string(30, '0'));
  EXPECT_EQ(space.ValidCountText(), "52334763302736053721351152100");  // 100 * 9^28
  EXPECT_EQ(space.size(), std::numeric_limits<std::uint64_t>::max());
  EXPECT_TRUE(space.Contains(space.At(space.size() - 1)));
  Random random(1);
  std::array<int, 10> firsts{};
  for (int i = 0; i < 5000; ++i) {
    const Point point = space.Sample(random);
    ASSERT_TRUE(space.Contains(point));
    ++firsts.at(point[0]);
  }
  for (const int count : firsts) EXPECT_NEAR(count, 500, 100);
}

TEST(Space, SamplesUniformlyFromALopsidedSpace) {
  SpaceSpec spec = Digits(2);
  spec.constraints = {"p1 <= p0"};
  const Space space(spec);
  Random random(1);
  std::map<Point, int> counts;
  for (int i = 0; i < 55'000; ++i) ++counts[space.Sample(random)];
  EXPECT_EQ(counts.size(), 55);
  for (const auto& [point, count] : counts) EXPECT_NEAR(count, 1000, 150);
}

TEST(Space, HoldsUnderEverySetOfConstants) {
  const Space space({.parameters = {Axis("tile", "range(9)")},
                     .constraints = {"rest == 0"},
                     .constants = {Values{{"n", 24}}, Values{{"n", 20}}},
                     .let = {{"cells", "n"}, {"rest", "cells % tile"}}});
  EXPECT_EQ(space.size(), 3);
  EXPECT_EQ(space.ConfigOf(space.At(2)), (Values{{"tile", 4}}));
}

TEST(Space, OneConstraintGuardsAnother) {
  SpaceSpec spec = Digits(2);
  spec.constraints = {"p0 > p1", "log2(p0) < 3"};
  EXPECT_EQ(Space(spec).size(), 28);
  spec.constraints = {"p0 > p1 and log2(p0) < 3"};
  EXPECT_EQ(Space(spec).size(), 28);
  spec.constraints = {"p0 >= p1", "log2(p0) < 3"};
  EXPECT_EQ(RefusalOf(spec),
            R"(constraints[1]: constraint "log2(p0) < 3": log2 of 0 is not defined for p0=0)");
}

TEST(Space, NamesTheConstraintThatExcludesTheLastConfigs) {
  SpaceSpec spec = Digits(2);
  spec.constraints = {"p0 * p1 > 20", "p0 < 3", "p1 > 0"};
  EXPECT_THAT(RefusalOf(spec),
              StartsWith(R"(constraints[1]: constraint "p0 < 3": it excludes the last)"));
  spec.constraints = {"p0 > 0", "1 > 2"};
  EXPECT_THAT(RefusalOf(spec), StartsWith("constraints[1]"));
}

TEST(Space, NamesWhatIsUndefined) {
  SpaceSpec spec = {.parameters = {Axis("block_x", "1, 2")},
                    .constraints = {"False", "blok_x < 2"}};
  EXPECT_EQ(
      RefusalOf(spec),
      R"(constraints[1]: constraint "blok_x < 2": unknown name "blok_x"; did you mean "block_x"?)");
  spec.constraints = {"a"};
  spec.let = {{"a", "later"}, {"later", "1"}};
  EXPECT_THAT(RefusalOf(spec), StartsWith(R"(let.a: expression "later": unknown name)"));
  EXPECT_THAT(RefusalOf({.parameters = {Axis("tile", "[]")}}), StartsWith("parameters.tile"));
}

TEST(Space, RefusesWhatCannotBeCounted) {
  SpaceSpec spec = Digits(12);
  spec.constraints = {"(p0 + p1 + p2 + p3 + p4 + p5 + p6 + p7 + p8 + p9 + p10 + p11) % 7 == 0"};
  EXPECT_THAT(RefusalOf(spec), HasSubstr("too large to count"));
}

TEST(Space, ConvertsBetweenConfigsAndPoints) {
  const Space space({.parameters = {Axis("a", "[4, 1, 4, 1.0, True]"), Axis("b", "['y', 'x']")}});
  ASSERT_EQ(space.size(), 8);
  for (std::uint64_t rank = 0; rank < space.size(); ++rank) {
    EXPECT_EQ(space.PointOf(space.ConfigOf(space.At(rank))), space.At(rank));
  }
  EXPECT_EQ(space.ConfigOf(space.At(0)), (Values{{"a", 4}, {"b", "y"}}));
  EXPECT_FALSE(space.PointOf({{"a", 2}, {"b", "y"}}));
  EXPECT_FALSE(space.PointOf({{"a", 4}, {"c", "y"}}));
  EXPECT_FALSE(space.Contains({0}));
  EXPECT_FALSE(space.Contains({0, 2}));
  EXPECT_THROW(Space(space.parameters(), {{0, 2}}), Error);
}

TEST(Space, WithoutParametersHasOneConfig) {
  const Space space(SpaceSpec{});
  EXPECT_EQ(space.size(), 1);
  EXPECT_TRUE(space.Contains(space.At(0)));
}

}  // namespace
}  // namespace tunefleet
