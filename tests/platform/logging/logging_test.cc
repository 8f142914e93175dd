#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "platform/logging/log_line.h"

namespace tunefleet {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

LogLine LineSaying(std::string_view message, const LogFields& fields = {}) {
  return {.time = std::chrono::system_clock::time_point(std::chrono::milliseconds(86'400'007)),
          .program = "agent",
          .level = "info",
          .message = message,
          .fields = fields};
}

TEST(LogLine, HasTheFieldsThatAreKnown) {
  const LogLine line = LineSaying("done", {.job = 3, .device = "A \"B\""});
  EXPECT_EQ(FormatAsJson(line),
            R"({"time":"1970-01-02T00:00:00.007Z","level":"info","program":"agent",)"
            R"("message":"done","job":3,"device":"A \"B\""})"
            "\n");
  EXPECT_THAT(FormatAsText(line), EndsWith(R"(.007] [agent] [info] done job=3 device="A \"B\"")"
                                           "\n"));
}

TEST(LogLine, KeepsUsersTextOnOneLineAndOffTheTerminal) {
  // A direction mark and a C1 control, among others.
  const LogLine line = LineSaying("a\nb\r\x1b[2J\xe2\x81\xa9\xc2\x9b\\\"\xff é𝛑");
  EXPECT_THAT(FormatAsJson(line), HasSubstr(R"("a\nb\u000d\u001b[2J\u2069\u009b\\\"? é𝛑"})"));
  EXPECT_THAT(FormatAsText(line), HasSubstr(R"( a\nb\u000d\u001b[2J\u2069\u009b\"? é𝛑)"));
}

TEST(LogLine, CutsLongTextBetweenCharacters) {
  std::string text;
  for (int count = 0; count < 100'000; ++count) text += "é";
  const std::string json = FormatAsJson(LineSaying(text, {.host = text}));
  EXPECT_LT(json.size(), 10'000);
  EXPECT_THAT(json, HasSubstr(R"(é...","host":"é)"));
}

TEST(LogScope, NestsAndStaysOnItsThread) {
  const LogScope outer({.job = 1, .device = "gpu"});
  {
    const LogScope inner({.job = 2, .lease = 5});
    EXPECT_EQ(LogScope::Current().job, 2);
    EXPECT_EQ(LogScope::Current().device, "gpu");
    std::jthread([] { EXPECT_EQ(LogScope::Current().job, 0); }).join();
  }
  EXPECT_EQ(LogScope::Current().job, 1);
  EXPECT_EQ(LogScope::Current().lease, 0);
}

}  // namespace
}  // namespace tunefleet
