#include <gtest/gtest.h>

#include <vector>

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/base/value.h"

namespace tunefleet {
namespace {

TEST(ValueTest, JsonKeepsTypesAndEveryDigit) {
  const Values values = {{"big", INT64_MAX}, {"flag", true}, {"one", 1.0}, {"small", 1e-7}};
  EXPECT_EQ(ToJsonText(values),
            R"({"big":9223372036854775807,"flag":true,"one":1.0,"small":1e-07})");
  EXPECT_EQ(ValuesFromJsonText(ToJsonText(values)), values);
  EXPECT_THROW((void)ValuesFromJsonText(R"({"n":9223372036854775808})"), Error);
  EXPECT_THROW((void)ValuesFromJsonText("[1]"), Error);
}

TEST(ValueTest, TextReadsBackAsTheSameValue) {
  for (const Value& value : std::vector<Value>{false, -3, 2.0, 1e300, "unsigned int", "nan"}) {
    EXPECT_EQ(ValueFromText(ToText(value)), value);
  }
}

TEST(SuggestionTest, OffersOnlyNearNames) {
  const std::vector<std::string> known = {"block_x", "tile"};
  EXPECT_EQ(DidYouMean("blok_x", known), "; did you mean \"block_x\"?");
  EXPECT_EQ(DidYouMean("tlie", known), "; did you mean \"tile\"?");
  EXPECT_EQ(DidYouMean("unroll", known), "");
}

TEST(TextTest, ReplacesWhatIsNotUtf8AndCutsBetweenCharacters) {
  EXPECT_TRUE(IsCleanText("é€𝄞"));
  EXPECT_FALSE(IsCleanText("\xed\xa0\x80"));
  EXPECT_EQ(CleanText(std::string("a\0\xe9z", 4), 10), "a??z");
  EXPECT_EQ(CleanText("éééé", 6), "é...");
}

TEST(RandomTest, FollowsTheSplitMix64Sequence) { EXPECT_EQ(Random(0).Next(), 0xe220a8397b1dcdaf); }

}  // namespace
}  // namespace tunefleet
