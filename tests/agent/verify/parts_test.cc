// Outputs that are views into a larger buffer.

#include "agent/verify/parts.h"

#include <gmock/gmock.h>

#include "tests/agent/verify/outputs.h"

namespace tunefleet::agent {
namespace {

// The buffer `x` of 1024 halves, and its views.
class Arena : public testing::Test {
 protected:
  static constexpr ElementType kType = ElementType::kFloat16;

  Arena() { arguments[0].name = "x"; }

  void AddView(const std::string& name, std::size_t first, std::size_t count, v1::Access access) {
    ResolvedArgument& view = arguments.emplace_back(OutputOf(kType, count));
    view.name = name;
    view.access = access;
    view.same_as = SharedMemory{.position = 0, .offset_bytes = BytesFor(kType, first)};
  }

  std::vector<ResolvedArgument> arguments = {OutputOf(kType, 1024)};
  v1::Argument given;
};

TEST_F(Arena, WhatNoViewWritesIsReadOnly) {
  EXPECT_EQ(KeyOfParts(ReadOnlyParts(arguments, 0, given)), " :0+1024");
  AddView("s", 900, 100, v1::ACCESS_SCRATCH);
  AddView("r", 0, 100, v1::ACCESS_READ);
  AddView("y", 64, 64, v1::ACCESS_WRITE);
  EXPECT_EQ(KeyOfParts(ReadOnlyParts(arguments, 0, given)), " :0+64 :128+772 :1000+24");
  given.set_access(v1::ACCESS_READ_WRITE);
  EXPECT_EQ(KeyOfParts(ReadOnlyParts(arguments, 0, given)), "");
}

TEST_F(Arena, AnOutputHasTheTolerancesOfItsOwnValues) {
  AddView("y", 960, 64, v1::ACCESS_WRITE);
  Numbers before(1024);
  for (std::size_t i = 0; i < before.size(); ++i) before[i] = static_cast<double>(i % 61 + 1) / 64;
  const auto with_factor = [&](double factor) {
    Numbers after = before;
    for (std::size_t i = 0; i < 64; ++i) after[960 + i] = factor * before[i] / 256;
    return after;
  };
  ResolvedArgument& x = arguments[0];
  x.contents = FileContents{};
  InputData data{.inputs = {{"x", kType, ContentsOf(kType, before)}}};
  const auto right_output = [&] {
    return RightOutput(x, x.tolerance, "the baseline", ContentsOf(kType, with_factor(1)), {}, data);
  };
  ASSERT_EQ(FaultOf(right_output(), x, with_factor(0)), "") << "as a whole, it shows nothing";

  data.parts = ComparedParts(arguments, 0, given);
  const RightOutput right = right_output();
  EXPECT_EQ(right.blind_spot().why, "");
  EXPECT_EQ(FaultOf(right, x, with_factor(1.001)), "");
  EXPECT_THAT(FaultOf(right, x, with_factor(0)), testing::StartsWith("y[0] is 0"));
  EXPECT_NE(FaultOf(right, x, with_factor(1.5)), "");
  Numbers astray = with_factor(1);
  astray[3] = 9;
  EXPECT_THAT(FaultOf(right, x, astray), testing::StartsWith("x[3] is 9"));
}

}  // namespace
}  // namespace tunefleet::agent
