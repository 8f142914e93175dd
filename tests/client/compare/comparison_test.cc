#include "client/compare/comparison.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/compare/output.h"
#include "core/base/error.h"

namespace tunefleet::client {
namespace {

using ::testing::HasSubstr;

SideResult Won(double time_ms, double noise = 0.005, const std::string& device = "A100",
               const std::string& toolkit = "12") {
  SideResult result;
  result.device = device;
  result.toolkit = toolkit;
  result.config = Values{{"tile", std::int64_t{4}}};
  result.time_ms = {.median = time_ms, .low = time_ms * (1 - noise), .high = time_ms * (1 + noise)};
  return result;
}

SideResult On(const std::string& device, const std::string& toolkit, double time_ms = 1) {
  return Won(time_ms, 0.005, device, toolkit);
}

// Such as "same lost: failed".
std::string Outcome(const std::vector<SideResult>& before, const std::vector<SideResult>& after) {
  const Comparison comparison = Compare(before, after, 0.05);
  std::string text;
  for (const ComparedPair& pair : comparison.pairs) {
    text += (text.empty() ? "" : " ") + std::string(VerdictWord(pair.verdict));
  }
  return text + (comparison.passed() ? ": passed" : ": failed");
}

TEST(Compare, ASlowdownMustClearBothIntervalsAndTheThreshold) {
  EXPECT_EQ(Outcome({Won(1)}, {Won(1.04)}), "same: passed");
  EXPECT_EQ(Outcome({Won(1)}, {Won(1.07)}), "slower: failed");
  EXPECT_EQ(Outcome({Won(1.07)}, {Won(1)}), "faster: passed");
  EXPECT_EQ(Outcome({Won(1, 0.1)}, {Won(1.2, 0.1)}), "unclear: passed");
  EXPECT_EQ(Outcome({Won(1, 0.1)}, {Won(1.3, 0.1)}), "slower: failed");
}

TEST(Compare, NeverPassesWithoutTwoWinners) {
  SideResult failed = Won(1);
  failed.config.reset();
  EXPECT_EQ(Outcome({}, {}), ": failed");
  EXPECT_EQ(Outcome({}, {Won(1)}), "new: failed");
  EXPECT_EQ(Outcome({Won(1)}, {}), "lost: failed");
  EXPECT_EQ(Outcome({Won(1)}, {failed}), "lost: failed");
  EXPECT_EQ(Outcome({On("T4", "12"), failed}, {On("T4", "12"), failed}), "same failed: failed");
  EXPECT_THAT(ComparisonText(Compare({}, {Won(1)}, 0.05)), HasSubstr("Failed: nothing to compare"));
}

TEST(Compare, PairsTargetsByNameAndElseByBeingTheOnlyOne) {
  EXPECT_EQ(
      Outcome({On("A100", "12", 1), On("T4", "12", 5)}, {On("T4", "13", 5), On("A100", "13", 2)}),
      "same slower: failed");
  EXPECT_EQ(Outcome({On("A100", "12")}, {On("H100", "12", 0.5), On("T4", "12", 5)}),
            "faster slower: failed");
  EXPECT_EQ(Outcome({On("A100", "12")}, {On("A100", "12"), On("T4", "12", 5)}), "same new: passed");
  EXPECT_EQ(Outcome({On("A100", "12"), On("T4", "12")}, {On("A100", "12")}), "same lost: failed");
  // As when a new version no longer compiles with one of the toolkits.
  EXPECT_EQ(Outcome({On("A100", "12"), On("A100", "13")}, {On("A100", "13")}), "same lost: failed");
  EXPECT_THROW(Outcome({On("A100", "11"), On("A100", "12")}, {On("A100", "13")}), Error);
  EXPECT_THROW(Outcome({On("A100", "12"), On("T4", "12")}, {On("H100", "12")}), Error);
}

TEST(Compare, JudgesTheObjectiveThatBothSidesHave) {
  const auto rated = [](double time_ms, double rate) {
    SideResult result = Won(time_ms);
    result.objective = "frames_per_s";
    result.maximize = true;
    result.objective_value = rate;
    return result;
  };
  EXPECT_EQ(Outcome({rated(1, 100)}, {rated(1, 80)}), "slower: failed");
  EXPECT_EQ(Outcome({rated(1, 100)}, {rated(2, 120)}), "faster: passed");
  EXPECT_EQ(Outcome({Won(1)}, {rated(2, 120)}), "slower: failed");
  EXPECT_THAT(ComparisonText(Compare({rated(1, 100)}, {rated(1, 80)}, 0.05)), HasSubstr("-20.0%"));
}

}  // namespace
}  // namespace tunefleet::client
