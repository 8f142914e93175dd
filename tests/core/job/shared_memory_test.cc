#include <set>

#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

class SharedBuffers : public Plans {
 protected:
  [[nodiscard]] std::vector<ResolvedArgument> Resolve(const std::string& arguments,
                                                      const std::string& verify = "") const {
    return ResolveWith({{"arguments", arguments}, {"verify", verify}}).arguments;
  }

  static auto IsAt(std::size_t position, std::uint64_t offset_bytes) {
    return Optional(testing::FieldsAre(position, offset_bytes));
  }
};

TEST_F(SharedBuffers, AViewTakesTheRestOfABufferThatMayComeLater) {
  const auto arguments = Resolve(
      "[{name: z, same_as: y, offset: 1, type: int16, size: 3},"
      " {name: y, same_as: x, offset: t, access: write},"
      " {name: x, type: float, size: n}]");
  EXPECT_THAT(arguments[0].same_as, IsAt(2, 12));
  EXPECT_EQ(arguments[0].bytes(), 6);
  EXPECT_THAT(arguments[1].same_as, IsAt(2, 8));
  EXPECT_EQ(arguments[1].type, ElementType::kFloat32);
  EXPECT_EQ(arguments[1].count, 8);
  EXPECT_EQ(arguments[1].compare, v1::COMPARE_NONE);
  EXPECT_TRUE(std::holds_alternative<std::monostate>(arguments[1].contents));
  EXPECT_FALSE(arguments[2].same_as);
}

TEST_F(SharedBuffers, TheOwnerStandsForEveryUseOfTheMemory) {
  struct Case {
    std::string owner, view;
    v1::Access access;
    bool is_filled, is_compared;
  };
  for (const Case& each :
       std::vector<Case>{{"access: read", "read", v1::ACCESS_READ, true, false},
                         {"access: read", "write", v1::ACCESS_READ_WRITE, true, true},
                         {"access: write", "read", v1::ACCESS_READ_WRITE, true, true},
                         {"access: write", "write", v1::ACCESS_WRITE, false, true},
                         {"access: write", "scratch", v1::ACCESS_WRITE, false, true},
                         {"access: read", "scratch", v1::ACCESS_READ_WRITE, true, false},
                         {"access: scratch", "scratch", v1::ACCESS_SCRATCH, false, false},
                         {"passed: false", "write", v1::ACCESS_WRITE, false, true}}) {
    SCOPED_TRACE(each.owner + ", " + each.view);
    const ResolvedArgument owner =
        Resolve("[{name: x, type: float, size: n, " + each.owner +
                "}, {name: y, same_as: x, access: " + each.view + "}]")[0];
    EXPECT_EQ(owner.access, each.access);
    EXPECT_EQ(std::holds_alternative<RandomContents>(owner.contents), each.is_filled);
    EXPECT_EQ(owner.compare == v1::COMPARE_ELEMENTS, each.is_compared);
  }
}

TEST_F(SharedBuffers, TheOwnerIsComparedAsItsViewAsks) {
  Write("y.npy", Npy("<f4", "(10,)", 40));
  const auto arguments = Resolve(
      "[{name: x, type: float, size: n}, {name: y, same_as: x, access: write, compare: sorted, "
      "rtol: 0.5}]",
      "{expected: {y: y.npy}}");
  EXPECT_EQ(arguments[0].compare, v1::COMPARE_SORTED);
  EXPECT_EQ(arguments[0].tolerance.rtol, 0.5);
  EXPECT_TRUE(arguments[0].tolerance.given);
  EXPECT_TRUE(arguments[0].expected);
  EXPECT_FALSE(arguments[1].expected);
}

TEST_F(SharedBuffers, AnAnswerForTheMemoryIsOneForItsViews) {
  Write("y.npy", Npy("<f4", "(10,)", 40));
  const std::string arguments =
      "[{name: c, type: float, size: n, passed: false}, {name: map, same_as: c, access: write},"
      " {name: twin, same_as: c}, {name: d, type: float, size: n, access: write}]";
  for (const std::string name : {"c", "twin"}) {
    const std::string verify = "{reference: {entry: r, arguments: [" + name + ", d]}}";
    EXPECT_EQ(Resolve(arguments, verify)[0].compare, v1::COMPARE_ELEMENTS) << name;
  }
  const ResolvedArgument owner = Resolve(arguments, "{expected: {c: y.npy, d: y.npy}}")[0];
  EXPECT_EQ(owner.compare, v1::COMPARE_ELEMENTS);
  EXPECT_TRUE(owner.expected);
}

TEST_F(SharedBuffers, MemoryCountsOnceAndItsOwnerNeedNotBePassed) {
  const ResolvedConfig resolved =
      ResolveWith({{"arguments",
                    "[{name: all, type: float, size: n, passed: false},"
                    " {name: x, same_as: all, size: 8}, {name: y, same_as: all, offset: 2}]"},
                   {"launch", "{block: 1, grid: len(x)}"}});
  EXPECT_THAT(resolved.steps[0].arguments, ElementsAre(1, 2));
  EXPECT_EQ(resolved.steps[0].launch.grid[0], 8);
  EXPECT_EQ(FindExceededLimit(resolved, {{"memory_bytes", 40}}), std::nullopt);
  EXPECT_NE(FindExceededLimit(resolved, {{"memory_bytes", 39}}), std::nullopt);
}

TEST_F(SharedBuffers, EachLayoutHasTrialsOfItsOwn) {
  std::set<std::string> keys;
  for (const std::string view :
       {"type: float", "same_as: a", "same_as: b", "same_as: a, offset: 1"}) {
    const Plan plan = PlanWith(
        {{"arguments",
          "[{name: a, type: float, size: n, access: write}, {name: b, type: float, size: n, "
          "access: write}, {name: c, size: 4, access: write, " +
              view + "}]"}});
    EXPECT_TRUE(keys.insert(plan.SetupKey({{"t", 2}}, FirstWorkload(plan), {})).second) << view;
  }
}

TEST_F(SharedBuffers, WhatCannotBeSharedOrComparedIsRefused) {
  Write("y.npy", Npy("<f4", "(4,)", 16));
  const std::string start = "[{name: x, type: float, size: n}, {name: s, type: int, value: 1}, ";
  for (const auto& [rest, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"{name: y, same_as: xx}", R"(unknown argument "xx")"},
           {"{name: y, same_as: y}", "leads back"},
           {"{name: y, same_as: z}, {name: z, same_as: y}", "leads back"},
           {"{name: y, same_as: s}", "no buffer in global memory"},
           {"{name: y, same_as: x, memory: texture}", "only a buffer in global memory"},
           {"{name: y, same_as: x, fill: 0}", "give the `file` or `fill` there"},
           {"{name: y, type: int, size: 1, offset: 1}", "needs a `same_as`"},
           {"{name: y, type: int, size: 1, passed: false}", "no other argument"},
           {"{name: y, same_as: x, offset: -1}", "at least 0"},
           {"{name: y, same_as: x, offset: 2**62}", "only 10 elements"},
           {"{name: y, same_as: x, size: 2**62}", "limit"},
           {"{name: y, same_as: x, offset: 1, size: n}", "ends 44 bytes into \"x\""},
           {"{name: y, same_as: x, offset: 1, type: double}", "no float64 is aligned"},
           {"{name: y, same_as: x, type: int, access: write}", "must have that type"},
           {"{name: y, same_as: x, size: 4, access: write, compare: sum}", "a part has no"},
           {"{name: y, same_as: x, size: 4, access: write}, {name: z, same_as: x, access: scratch}",
            "left unchecked"},
           {"{name: y, same_as: x, access: write, rtol: 1}, {name: z, same_as: x, access: write, "
            "rtol: 2}",
            "must agree"}}) {
    const std::string arguments = start + rest + "]";
    EXPECT_THAT(RefusalOf([&] { return Resolve(arguments); }),
                testing::AllOf(HasSubstr("job.yaml:1: "), HasSubstr(phrase)))
        << rest;
  }
  EXPECT_THAT(RefusalOf([&] {
                return Resolve(start + "{name: y, same_as: x, size: 4, access: write}]",
                               "{expected: {y: y.npy}}");
              }),
              HasSubstr("must name that buffer"));
}

}  // namespace
}  // namespace tunefleet
