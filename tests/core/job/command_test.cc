#include <set>

#include "tests/core/job/plans.h"

namespace tunefleet {
namespace {

using testing::HasSubstr;

class Commands : public Plans {
 protected:
  static Keys KeysFor(const std::string& keys, const std::string& verify = "") {
    return {{"kernel", ""},
            {"launch", ""},
            {"arguments", ""},
            {"verify", verify},
            {"command", "{run: ./a, " + keys + "}"}};
  }
};

TEST_F(Commands, AnOutputsFormatFollowsItsTypeOrItsName) {
  using Format = ResolvedOutput::Format;
  const auto outputs =
      ResolveWith(KeysFor("outputs: [./a.txt, 'b{n}.npy', {file: c, type: Float, rtol: 0.5}]"))
          .outputs;
  ASSERT_EQ(outputs.size(), 3);
  EXPECT_EQ(outputs[0].file, "a.txt");
  EXPECT_EQ(outputs[0].format, Format::kText);
  EXPECT_EQ(outputs[1].file, "b10.npy");
  EXPECT_EQ(outputs[1].format, Format::kNpy);
  EXPECT_EQ(outputs[2].format, Format::kRaw);
  EXPECT_EQ(outputs[2].type, ElementType::kFloat32);
  EXPECT_EQ(outputs[2].rtol, 0.5);
}

TEST_F(Commands, OutputsAreWhatMakesAProgramVerified) {
  Write("right.txt", "1");
  const auto verification = [&](const std::string& keys, const std::string& verify = "") {
    return PlanWith(KeysFor(keys, verify)).verification();
  };
  EXPECT_EQ(verification(""), v1::VERIFICATION_NONE);
  EXPECT_EQ(verification("outputs: o"), v1::VERIFICATION_BASELINE);
  EXPECT_EQ(verification("outputs: o", "false"), v1::VERIFICATION_NONE);
  EXPECT_EQ(verification("outputs: {file: o, compare: none}"), v1::VERIFICATION_NONE);
  EXPECT_EQ(verification("outputs: ./o", "{expected: {./o: right.txt}}"),
            v1::VERIFICATION_EXPECTED);
}

TEST_F(Commands, TrialsDependOnHowTimesAndOutputsAreRead) {
  Write("a.txt", "1");
  Write("b.txt", "2");
  std::set<std::string> seen;
  for (const auto& [keys, verify] :
       std::vector<std::pair<std::string, std::string>>{{"", ""},
                                                        {"result: {time: a_ms}", ""},
                                                        {"result: {time: a, unit: ms}", ""},
                                                        {"result: {time: a, unit: s}", ""},
                                                        {"outputs: o", ""},
                                                        {"outputs: p", ""},
                                                        {"outputs: {file: o, type: int}", ""},
                                                        {"outputs: {file: o, compare: sorted}", ""},
                                                        {"outputs: {file: o, atol: 1}", ""},
                                                        {"outputs: o", "{atol: 1}"},
                                                        {"outputs: o", "{expected: {o: a.txt}}"},
                                                        {"outputs: o", "{expected: {o: b.txt}}"}}) {
    const Plan plan = PlanWith(KeysFor(keys, verify));
    EXPECT_TRUE(seen.insert(plan.SetupKey({{"t", 2}}, FirstWorkload(plan), {})).second) << keys;
  }
}

TEST_F(Commands, BadKeysAreRefusedWithTheCause) {
  Write("x.npy", Npy("<f4", "(1,)", 4));
  Write("x.bin", "1234");
  struct Case {
    std::string keys, verify, phrase;
  };
  for (const Case& each :
       std::vector<Case>{{"result: {time: elapsed}", "", "add `unit: s`"},
                         {"result: {time: elapsed, unit: min}", "", "unknown unit"},
                         {"result: {time: wall_us, unit: s}", "", "another unit"},
                         {"result: {time: mean_s, format: hyperfine}", "", "plain JSON"},
                         {"outputs: ../o", "", "../o"},
                         {"outputs: [o, ./o]", "", "listed twice"},
                         {"outputs: o, result: {file: o}", "", "holds the times"},
                         {"outputs: {file: o, type: flaot}", "", "did you mean \"float\""},
                         {"outputs: {file: o, compare: sum}", "", "no sum"},
                         {"outputs: {file: o, rtol: -1}", "", "at least 0"},
                         {"outputs: o", "{expected: {p: x.bin}}", "`command.outputs`"},
                         {"outputs: o", "{expected: {o: x.npy}}", "read as text"},
                         {"outputs: o.npy", "{expected: {o.npy: x.bin}}", "needs a `type`"}}) {
    EXPECT_THAT(RefusalOf([&] { return PlanWith(KeysFor(each.keys, each.verify)); }),
                HasSubstr(each.phrase))
        << each.keys;
  }
}

}  // namespace
}  // namespace tunefleet
