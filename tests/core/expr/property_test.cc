#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "core/base/text.h"
#include "core/expr/expression.h"

namespace tunefleet {
namespace {

// Seeded unless RC_PARAMS says otherwise.
template <typename Property>
bool CheckProperty(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=2000", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  return rc::check(property);
}

TEST(ExpressionProperty, QuotientAndRemainderRebuildTheDividend) {
  EXPECT_TRUE(CheckProperty([](std::int64_t a, std::int64_t b) {
    RC_PRE(b != 0 && b != -1);
    const Values values = {{"a", a}, {"b", b}};
    const std::int64_t quotient = Expression("a // b").EvaluateInteger(values);
    const std::int64_t remainder = Expression("a % b").EvaluateInteger(values);
    RC_ASSERT(static_cast<std::uint64_t>(quotient) * b + remainder ==
              static_cast<std::uint64_t>(a));
    RC_ASSERT(Expression("0 <= a % b < b or b < a % b <= 0").Holds(values));
  }));
}

TEST(ExpressionProperty, AProductIsExactOrAnError) {
  EXPECT_TRUE(CheckProperty([](std::int64_t a, std::int64_t b) {
    const Values values = {{"a", a}, {"b", b}};
    std::int64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product)) {
      RC_ASSERT_THROWS_AS((void)Expression("a * b").Evaluate(values), Error);
    } else {
      RC_ASSERT(Expression("a * b").EvaluateInteger(values) == product);
    }
  }));
}

TEST(ExpressionProperty, APrintedFloatReadsBack) {
  EXPECT_TRUE(CheckProperty([](double number) {
    RC_ASSERT(Expression(ToText(Value(number))).EvaluateNumber() == number);
  }));
}

TEST(ExpressionProperty, AnyTokensGiveAValueOrACleanError) {
  const std::vector<std::string> tokens = {
      "1",          "0",     "n",      "'é'",  "(", ")",    "[",     "]",    ",",
      ":",          "-",     "**",     "//",   "<", " in ", " not ", " if ", " else ",
      " for n in ", " and ", "range(", "max(", ".", "'",    "\\",    "\xc3"};
  EXPECT_TRUE(CheckProperty([&] {
    std::string text;
    for (int left = *rc::gen::inRange(0, 9); left > 0; --left) text += *rc::gen::elementOf(tokens);
    try {
      for (const Value& value : Expression(text).EvaluateList(Values{{"n", 3}}))
        RC_ASSERT(IsCleanText(ToText(value)));
    } catch (const Error& error) {
      RC_ASSERT(IsCleanText(error.what()));
    }
  }));
}

}  // namespace
}  // namespace tunefleet
