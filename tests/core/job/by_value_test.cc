// Structs, vectors, tensor maps and clusters, from the job file to what a backend gets.

#include <cstring>
#include <set>

#include "core/job/job_rules.h"
#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

class ByValue : public Plans {
 protected:
  [[nodiscard]] std::vector<ResolvedArgument> InCuda(const std::string& arguments) const {
    return ResolveWith({{"kernel", kCudaKernel}, {"arguments", arguments}}).arguments;
  }

  // Those of the first argument's fields, and then its size.
  static std::vector<std::uint64_t> OffsetsOf(const ResolvedConfig& config) {
    std::vector<std::uint64_t> offsets;
    for (const FieldPlace& field : config.arguments[0].fields)
      offsets.push_back(field.offset_bytes);
    offsets.push_back(config.arguments[0].bytes());
    return offsets;
  }

  template <typename Number>
  static Number At(const ResolvedArgument& argument, std::size_t offset) {
    Number number{};
    std::memcpy(&number, &std::get<ScalarContents>(argument.contents).at(offset), sizeof number);
    return number;
  }
};

TEST_F(ByValue, AStructIsLaidOutAsThisCompilerDoes) {
  struct Inner {
    int a;
    char b;
  };
  struct Outer {
    char sign;
    Inner inner;
    char after;
    float* y;
    std::int16_t taps[3];
    alignas(32) double scale;
  };
  const ResolvedConfig config = ResolveWith(
      {{"kernel", kHostKernel},
       {"launch", ""},
       {"arguments",
        "[{name: s, fields: [{name: sign, type: int8, value: -1},"
        " {name: inner, fields: [{name: a, type: int, value: n}, {name: b, type: char, value: 2}]},"
        " {name: after, type: char, value: 3}, {name: y, type: float, size: n, access: write},"
        " {name: taps, type: short, value: [1, t, 3]},"
        " {name: scale, type: double, value: 0.5, align: 32}]}]"}});
  EXPECT_THAT(OffsetsOf(config),
              ElementsAre(0, offsetof(Outer, inner), offsetof(Outer, after), offsetof(Outer, y),
                          offsetof(Outer, taps), offsetof(Outer, scale), sizeof(Outer)));
  const auto outer = At<Outer>(config.arguments[0], 0);
  EXPECT_EQ(outer.inner.a, 10);
  EXPECT_THAT(outer.taps, ElementsAre(1, 2, 3));
  EXPECT_EQ(outer.scale, 0.5);
  EXPECT_THAT(config.steps[0].arguments, ElementsAre(0));
  EXPECT_EQ(config.arguments[4].name, "s.y");
  EXPECT_EQ(config.arguments[4].compare, v1::COMPARE_ELEMENTS);
}

TEST_F(ByValue, EachLanguageAlignsVectorsInItsOwnWay) {
  Keys keys = {{"arguments",
                "[{name: s, fields: [{name: c, type: char, value: 0},"
                " {name: a, type: float3, value: [1, 2, 3]}, {name: e, fields: []},"
                " {name: b, type: double4, value: [1, 2, 3, 4]}, {name: d, type: bool, value: 1},"
                " {name: z, type: complex64, value: [1, 2]}]}]"}};
  EXPECT_THAT(OffsetsOf(ResolveWith(keys)), ElementsAre(0, 16, 32, 64, 96, 104, 128));
  keys["kernel"] = kCudaKernel;
  EXPECT_THAT(OffsetsOf(ResolveWith(keys)), ElementsAre(0, 4, 16, 32, 64, 72, 80));
  keys["kernel"] = kHostKernel;
  keys["launch"] = "";
  EXPECT_THAT(OffsetsOf(ResolveWith(keys)), ElementsAre(0, 4, 16, 24, 56, 60, 72));
}

TEST_F(ByValue, NullIsAPointerOnlyWhereNothingElseIsMeant) {
  const auto arguments = InCuda(
      "[{name: a, value: null}, {name: b, type: float, size: 3, value: null},"
      " {name: c, type: dim3, value: [n, 2]}, {name: d, type: float4_e2m1, value: [1, -6, 0.5]}]");
  EXPECT_EQ(arguments[0].form, ValueForm::kNullPointer);
  EXPECT_FALSE(arguments[1].is_scalar());
  EXPECT_THAT((At<std::array<unsigned, 3>>(arguments[2], 0)), ElementsAre(10, 2, 1));
  EXPECT_EQ(At<std::uint16_t>(arguments[3], 0), 0x01f2);
}

TEST_F(ByValue, FieldsShareMemoryAndGoByTheNearestName) {
  Write("x.npy", Npy("<f4", "(10,)", 40));
  const auto arguments = InCuda(
      "[{name: x, type: float, size: 4},"
      " {name: a, fields: [{name: x, same_as: x}, {name: far, same_as: b.x, offset: 2}]},"
      " {name: b, fields: [{name: x, file: x.npy}, {name: near, same_as: x, access: write},"
      "                    {name: data, file: x.npy}, {name: m, type: int, value: len(data)}]}]");
  EXPECT_THAT(arguments[3].same_as, Optional(testing::FieldsAre(0, 0)));
  EXPECT_THAT(arguments[4].same_as, Optional(testing::FieldsAre(5, 8)));
  EXPECT_THAT(arguments[6].same_as, Optional(testing::FieldsAre(5, 0)));
  EXPECT_EQ(arguments[5].access, v1::ACCESS_READ_WRITE);
  EXPECT_EQ(At<int>(arguments[2], 24), 10);
}

TEST_F(ByValue, ATensorMapHasStridesInBytesAndAHostReferenceGetsItsBuffer) {
  const Plan plan = PlanWith(
      {{"kernel", kCudaKernel},
       {"arguments",
        "[{name: s, fields: [{name: n, type: int, value: n}, {name: y, type: half, access: write,"
        " memory: tensor_map, shape: [n, 3], strides: [16], box: [8 * t, 2], swizzle: 64B}]}]"},
       {"verify", "{reference: {source: '', entry: r, language: c}}"}});
  const ResolvedConfig config = plan.Resolve({{"t", 4}}, FirstWorkload(plan), {});
  EXPECT_THAT(OffsetsOf(config), ElementsAre(0, 128, 256));
  EXPECT_EQ(config.arguments[2].count, 42);
  EXPECT_THAT(config.arguments[2].tensor_map,
              Optional(testing::FieldsAre(ElementsAre(32, 2), ElementsAre(32), 64)));
  EXPECT_THAT(FindExceededLimit(config, TypicalGpuLimits()), Optional(HasSubstr("needs sm_90")));
  EXPECT_THAT(OffsetsOf(plan.ResolveReference({{"t", 4}}, FirstWorkload(plan), {})),
              ElementsAre(0, 8, 16));
}

TEST_F(ByValue, ThreadsAreRoundedUpToWholeClusters) {
  const ResolvedLaunch launch =
      ResolveWith({{"kernel", kCudaKernel},
                   {"launch", "{block: [t], threads: [n], cluster: [4, 4], cooperative: true}"}})
          .steps[0]
          .launch;
  EXPECT_THAT(launch.grid, ElementsAre(8, 4, 1));
  EXPECT_THAT(FindExceededLimit(launch, {{"max_cluster_blocks", 8}}),
              Optional(HasSubstr("a cluster of 16 blocks")));
  EXPECT_THAT(FindExceededLimit(launch, {{"max_cooperative_blocks", 31}}),
              Optional(HasSubstr("a cooperative launch of 32 blocks")));
}

TEST_F(ByValue, EachKeyCountsInTheProblemAndInATrialsKey) {
  const std::string map = "[{name: y, type: float, size: 999, memory: tensor_map, shape: [8, 2], ";
  std::set<std::string> problems;
  std::set<std::string> setups;
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"name", "plain"},
           {"launch", "{block: [t], threads: [n], cluster: [2]}"},
           {"launch", "{block: [t], threads: [n], cluster: [4]}"},
           {"launch", "{block: [t], threads: [n], cooperative: true}"},
           {"arguments", "[{name: s, value: null}]"},
           {"arguments", "[{name: s, type: int4, value: [1, 2, 3, 4]}]"},
           {"arguments", "[{name: s, type: int4, value: [1, 2, 3, 5]}]"},
           {"arguments", "[{name: s, fields: [{name: y, type: float, size: n}]}]"},
           {"arguments", "[{name: s, fields: [{name: y, type: half, size: n}]}]"},
           {"arguments", "[{name: s, fields: [{name: y, type: half, size: n}], align: 16}]"},
           {"arguments", map + "box: [4, 1]}]"},
           {"arguments", map + "box: [4, 2]}]"},
           {"arguments", map + "box: [4, 2], strides: [12]}]"},
           {"arguments", map + "box: [4, 2], swizzle: 32}]"}}) {
    const Plan plan = PlanWith({{"kernel", kCudaKernel}, {key, value}});
    const v1::JobRules rules = RulesOf(plan.job());
    EXPECT_TRUE(problems.insert(rules.form() + rules.numbers()).second) << value;
    EXPECT_TRUE(setups.insert(plan.SetupKey({{"t", 2}}, FirstWorkload(plan), {})).second) << value;
  }
}

TEST_F(ByValue, MistakesAreRefusedWithTheirCause) {
  const auto refusal = [&](const Keys& keys) -> std::string {
    try {
      (void)PlanWith(keys);
      return "none";
    } catch (const Error& error) {
      return error.what();
    }
  };
  const std::string map = "{name: x, type: float, memory: tensor_map, ";
  for (const auto& [argument, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"{name: v, type: float4, value: [1, 2, 3]}", "has 3 numbers, but a float4 has 4"},
           {"{name: v, type: uchar2, value: [1, 256]}", "256 does not fit uint8"},
           {"{name: v, type: float8_e4m3, value: 500}", "500 does not fit float8_e4m3"},
           {"{name: v, type: float4, size: 4}", "is a vector: write `type: float32`"},
           {"{name: v, type: int, value: }", "a scalar a `value`"},
           {"{name: s, size: 1, fields: [{name: a, value: null}]}", "`fields` makes a struct"},
           {"{name: s, access: write, fields: [{name: a, value: null}]}", "the buffers in it"},
           {"{name: s, align: 3, fields: [{name: a, value: null}]}", "power of two"},
           {"{name: s, fields: [{name: a, value: null}, {name: a, value: null}]}", "\"s.a\""},
           {"{name: s, fields: [{name: a, type: int, value: '[0] * 20000'}]}", "limit"},
           {"{name: x, type: float, size: 4, box: [4]}", "need `memory: tensor_map`"},
           {map + "shape: [8, 8]}", "needs a `box`"},
           {map + "shape: [8, 8], box: [4]}", "its box has 1 dimensions"},
           {map + "shape: [8, 8], box: [3, 1]}", "12 bytes, which is no multiple of 16"},
           {map + "shape: [8, 8], box: [4, 257]}", "the limit is 256"},
           {map + "shape: [7, 8], box: [4, 1]}", "stride of 7 elements"},
           {map + "shape: [8, 8], box: [16, 1], swizzle: 32}", "more than the 32 of its swizzle"},
           {map + "shape: [8, 8], box: [4, 1], size: 63}", "reach over 64 elements"},
           {"{name: b, type: float4_e2m1, size: 8}, {name: c, same_as: b, offset: 1}", "a byte"}}) {
    EXPECT_THAT(refusal({{"kernel", kCudaKernel}, {"arguments", "[" + argument + "]"}}),
                HasSubstr(phrase));
  }
  EXPECT_THAT(refusal({{"kernel", kCudaKernel}, {"launch", "{block: [t], grid: [3], cluster: 2}"}}),
              HasSubstr("2 does not divide the grid's 3 blocks in x"));
  EXPECT_THAT(refusal({{"launch", "{block: [t], grid: [2], cluster: 2}"}}), HasSubstr("only CUDA"));
  EXPECT_THAT(refusal({{"arguments", "\n- name: s\n  fields:\n  - {name: y, type: int, size: 1}"}}),
              HasSubstr(":4: argument \"s.y\": OpenCL cannot pass a buffer inside a struct"));
}

}  // namespace
}  // namespace tunefleet
