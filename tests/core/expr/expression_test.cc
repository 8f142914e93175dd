#include "core/expr/expression.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/expr/evaluator.h"
#include "core/expr/formula.h"
#include "core/expr/limits.h"

namespace tunefleet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string FailureOf(const std::string& text, const Scope& scope = {}) {
  try {
    (void)Expression(text).EvaluateList(scope);
  } catch (const Error& error) {
    return error.what();
  }
  return "no failure";
}

std::string Repeated(const std::string& piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

TEST(Expression, KeepsTypesApart) {
  EXPECT_EQ(Expression("4 / 2").Evaluate(), Value(2.0));
  EXPECT_EQ(Expression("true + True").Evaluate(), Value(2));
  EXPECT_EQ(Expression("1 < 2").Evaluate(), Value(true));
  EXPECT_EQ(Expression("0 or 'unsigned' + ' int'").Evaluate(), Value("unsigned int"));
}

TEST(Expression, GivesLists) {
  EXPECT_THAT(Expression("[2**i for i in range(3)]").EvaluateList(),
              ElementsAre(Value(1), Value(2), Value(4)));
  EXPECT_THAT(Expression("range(1, 3)").EvaluateList(), ElementsAre(Value(1), Value(2)));
  EXPECT_THAT(Expression("1, 'a'").EvaluateList(), ElementsAre(Value(1), Value("a")));
  EXPECT_THAT(Expression("'ab'").EvaluateList(), ElementsAre(Value("ab")));
  EXPECT_THAT(FailureOf("[[1]]"), HasSubstr("expected a single value"));
  EXPECT_THAT(FailureOf("1e308 * 10"), HasSubstr("finite"));
}

TEST(Expression, AnIntegerMayBeAWholeFloat) {
  EXPECT_EQ(Expression("n / 2").EvaluateInteger(Values{{"n", 8}}), 4);
  EXPECT_THROW((void)Expression("n / 2").EvaluateInteger(Values{{"n", 7}}), Error);
  EXPECT_THROW((void)Expression("1e30").EvaluateInteger(), Error);
}

TEST(Expression, ListsItsFreeNames) {
  EXPECT_THAT(Expression("[i * n for i in range(i) if j < device.max_threads] + [n]").names(),
              ElementsAre("n", "i", "j", "device.max_threads"));
}

TEST(Expression, SuggestsANameEvenInABranchNotTaken) {
  try {
    (void)Expression("1 or blok_x", "constraints[1]", "constraint").Holds(Values{{"block_x", 1}});
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(),
                 R"(constraint "1 or blok_x": unknown name "blok_x"; did you mean "block_x"?)");
    EXPECT_EQ(error.field(), "constraints[1]");
  }
}

TEST(Expression, ExplainsBadSyntax) {
  EXPECT_THAT(FailureOf(" "), HasSubstr("empty"));
  EXPECT_THAT(FailureOf("1 && 2"), HasSubstr(R"(write "and" for "&&" at column 3)"));
  EXPECT_THAT(FailureOf("min(1, 2"), HasSubstr("expected \")\" at the end"));
  EXPECT_THAT(FailureOf("1 2"), HasSubstr("expected an operator"));
  EXPECT_THAT(FailureOf("ceildiv(1, 2)"), HasSubstr(R"(did you mean "ceil_div"?)"));
  EXPECT_THAT(FailureOf("abs(1, 2)"), HasSubstr("abs takes 1 argument, not 2"));
  EXPECT_THAT(FailureOf("__import__('os')"), HasSubstr("unknown function"));
  EXPECT_THAT(FailureOf("'abc"), HasSubstr("unclosed string"));
  EXPECT_THAT(FailureOf("2 × 3"), HasSubstr("unexpected \"×\""));
  EXPECT_THAT(FailureOf("'\xff'"), HasSubstr("UTF-8"));
  for (const char* number : {"010", "1__0", "1_", "0x", "1.0f", "1e", "9223372036854775808"}) {
    EXPECT_THAT(FailureOf(number), HasSubstr("not a valid 64-bit number")) << number;
  }
}

TEST(Expression, TellsDivisionByZeroFromOtherFailures) {
  for (const char* text : {"1 / 0", "1 % 0.0", "0 ** -1", "ceil_div(1, 0)", "[][1 // 0]"}) {
    EXPECT_THROW((void)Expression(text).Evaluate(), DivisionByZero) << text;
    EXPECT_FALSE(Expression(std::string("not ") + text).Holds({})) << text;
  }
  EXPECT_THROW((void)Expression("2**63 + 1 // 0").Holds({}), Error);
}

TEST(Expression, KnowsOnlyTheLengthOfAFile) {
  Scope scope;
  scope.SetLength("rows", 5'000'000'000);
  EXPECT_EQ(Expression("len(rows) - 1").EvaluateInteger(scope), 4'999'999'999);
  EXPECT_THAT(FailureOf("rows[0]", scope), HasSubstr("not file"));
  EXPECT_THAT(FailureOf("rows", scope), HasSubstr("not file"));
}

TEST(Expression, SplitsOnlyAtTheOutermostAnds) {
  const std::vector<Expression> parts = Expression("a and (b and (c or d and e))").Conjuncts();
  ASSERT_EQ(parts.size(), 3);
  EXPECT_THAT(parts[2].names(), ElementsAre("c", "d", "e"));
  EXPECT_EQ(Expression("a and b or c").Conjuncts().size(), 1);
}

TEST(Expression, EvaluatesLongChains) {
  EXPECT_EQ(Expression("0" + Repeated("+1", 30'000)).EvaluateInteger(), 30'000);
  EXPECT_EQ(Expression("1" + Repeated("<=1", 20'000)).EvaluateInteger(), 1);
  EXPECT_EQ(Expression(Repeated("0 or ", 10'000) + "2").EvaluateInteger(), 2);
  EXPECT_EQ(Expression(Repeated("1 if 0 else ", 5'000) + "2").EvaluateInteger(), 2);
}

TEST(Expression, RefusesDeepNesting) {
  for (const std::string& text :
       {Repeated("(", 60'000), Repeated("-", 60'000) + "1", Repeated("not ", 10'000) + "1",
        "1" + Repeated("**1", 20'000), "'a'" + Repeated("[0]", 20'000), Repeated("abs(", 10'000),
        Repeated("(", 40) + "'a'" + Repeated(Repeated("[0]", 40) + ")", 40),
        "[1 " + Repeated("for i in [1] ", 4'000) + "]",
        Repeated("[", 40) + "1" + Repeated(Repeated(" for i in [1]", 40) + "]", 40),
        std::string("[x == x for x in [1] for i in range(999) for x in [[x]]]")}) {
    EXPECT_THAT(FailureOf(text), HasSubstr("nested more than")) << text.substr(0, 50);
  }
}

TEST(Expression, RefusesWhatIsTooLarge) {
  EXPECT_THAT(FailureOf(std::string(kMaxExpressionBytes + 1, '1')), HasSubstr("longer than"));
  EXPECT_THAT(FailureOf("range(10**18)"), HasSubstr("items"));
  EXPECT_THAT(FailureOf("[1, 2] * 2**62"), HasSubstr("items"));
  EXPECT_THAT(FailureOf("[i for i in range(10**18)]"), HasSubstr("items"));
  EXPECT_THAT(FailureOf("'abc' * 10**18"), HasSubstr("bytes"));
  EXPECT_THAT(FailureOf("sum(range(10**18))"), HasSubstr("steps"));
  EXPECT_THAT(FailureOf("[0 for i in range(10**18) if 0]"), HasSubstr("steps"));
  EXPECT_THAT(FailureOf("['a' * 10**6] * 10**6"), HasSubstr("steps"));
  EXPECT_EQ(Expression("[] * 10**18 == [] and 2**40 in range(0, 10**18, 4)").Evaluate(),
            Value(true));
}

TEST(Evaluator, TakesVariablesAndRecoversFromFailures) {
  Evaluator evaluator(Expression("[n, 0][i] // i"), Values{{"n", 7}, {"i", 9}},
                      std::vector<std::string>{"i"});
  const auto at = [&](int i) { return evaluator.TryEvaluate(std::array{Operand::Integer(i)}); };
  EXPECT_EQ(at(0).kind(), Operand::Kind::kDivisionByZero);
  EXPECT_EQ(at(5).kind(), Operand::Kind::kFailure);
  EXPECT_EQ(at(-2).integer(), -4);
}

TEST(Formula, ALetThatFailsMattersOnlyWhereItIsRead) {
  const auto let = std::make_shared<std::vector<NamedExpression>>(std::vector<NamedExpression>{
      {"q", Expression("n // t")}, {"unused", Expression("nowhere")}, {"r", Expression("q + 1")}});
  const Formula guarded(Expression("t == 0 or r > 9"), let);
  EXPECT_THAT(guarded.names(), ElementsAre("n", "t"));
  const Values zero = {{"n", 8}, {"t", 0}};
  EXPECT_TRUE(FormulaEvaluator(guarded, zero).TryEvaluate({}).truth());
  EXPECT_EQ(FormulaEvaluator(Formula(Expression("r"), let), zero).TryEvaluate({}).kind(),
            Operand::Kind::kDivisionByZero);
}

TEST(IsExpressionName, RefusesKeywordsAndPunctuation) {
  EXPECT_TRUE(IsExpressionName("_tile2"));
  for (const char* name : {"", "2x", "a.b", "a-b", "in", "true"})
    EXPECT_FALSE(IsExpressionName(name));
}

}  // namespace
}  // namespace tunefleet
