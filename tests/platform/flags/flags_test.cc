#include <gtest/gtest.h>

#include <cstdlib>

#include "platform/flags/program.h"

namespace tunefleet {
namespace {

class FlagsTest : public testing::Test {
 protected:
  FlagsTest() {
    program.Switch("--json", json, "JSON").Global().Env("FLAGS_TEST_JSON");
    program.Option("--server", "ADDRESS", server, "Server").Global().Env("FLAGS_TEST_SERVER");
    Command& submit = program.Subcommand("submit", "Submits");
    submit.Positional("JOB", files, "Files");
    submit.Option("--target", "PATTERN", targets, "Targets");
    submit.Option("--max-trials", "N", max_trials, "Budget").Within(1);
    submit.Option("--priority", "N", priority, "Priority");
    submit.OnRun([] { return kExitDone; });
    program.Subcommand("away", "Fails").OnRun([]() -> int {
      throw Error(Error::Code::kUnavailable, "no \x1b]server");
    });
  }

  ~FlagsTest() override {
    unsetenv("FLAGS_TEST_SERVER");
    unsetenv("FLAGS_TEST_JSON");
  }

  int Run(std::vector<const char*> words) {
    words.insert(words.begin(), "tool");
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = RunProgram(program, static_cast<int>(words.size()), words.data());
    out = testing::internal::GetCapturedStdout();
    err = testing::internal::GetCapturedStderr();
    return status;
  }

  Command program{"tool", "A tool"};
  bool json = false;
  std::string server;
  std::vector<std::string> files, targets;
  std::optional<std::int64_t> max_trials;
  int priority = 0;
  std::string out, err;
};

TEST_F(FlagsTest, ARepeatedFlagTakesOneValueEachTime) {
  ASSERT_EQ(Run({"submit", "--target", "a,b", "x", "--target=c", "away", "--priority", "-3"}), 0);
  EXPECT_EQ(targets, (std::vector<std::string>{"a,b", "c"}));
  EXPECT_EQ(files, (std::vector<std::string>{"x", "away"}));
  EXPECT_EQ(priority, -3);
  EXPECT_FALSE(max_trials);
  EXPECT_FALSE(json);
}

TEST_F(FlagsTest, GlobalFlagsWorkOnBothSidesAndBeatTheEnvironment) {
  setenv("FLAGS_TEST_SERVER", "env", 1);
  ASSERT_EQ(Run({"submit", "x"}), 0);
  EXPECT_EQ(server, "env");
  ASSERT_EQ(Run({"--server", "before", "submit", "--json", "x"}), 0);
  EXPECT_EQ(server, "before");
  EXPECT_TRUE(json);
  ASSERT_EQ(Run({"submit", "x", "--server", "after"}), 0);
  EXPECT_EQ(server, "after");
}

TEST_F(FlagsTest, ASwitchReadsItsVariable) {
  setenv("FLAGS_TEST_JSON", "true", 1);
  ASSERT_EQ(Run({"submit", "x"}), 0);
  EXPECT_TRUE(json);
  setenv("FLAGS_TEST_JSON", "0", 1);
  ASSERT_EQ(Run({"submit", "x"}), 0);
  EXPECT_FALSE(json);
}

TEST_F(FlagsTest, NumbersAreDecimalAndChecked) {
  ASSERT_EQ(Run({"submit", "x", "--max-trials", "010"}), 0);
  EXPECT_EQ(max_trials, 10);
  EXPECT_EQ(Run({"submit", "x", "--max-trials", "0"}), kExitBadInput);
  EXPECT_EQ(err, "tool: --max-trials must be at least 1, not \"0\"\n");
  EXPECT_EQ(Run({"submit", "x", "--max-trials", "5x"}), kExitBadInput);
  EXPECT_EQ(Run({"submit", "x", "--priority", "3000000000"}), kExitBadInput);
}

TEST_F(FlagsTest, SlipsGetASuggestion) {
  EXPECT_EQ(Run({"sumbit", "x"}), kExitBadInput);
  EXPECT_EQ(err,
            "tool: unknown command \"sumbit\"; did you mean \"submit\"?\nSee `tool --help`.\n");
  EXPECT_EQ(Run({"submit", "x", "--max-trial=3"}), kExitBadInput);
  EXPECT_NE(err.find("did you mean \"--max-trials\""), std::string::npos) << err;
  EXPECT_EQ(Run({"submit"}), kExitBadInput);
  EXPECT_EQ(Run({}), kExitBadInput);
}

TEST_F(FlagsTest, HelpAndVersionGoToStdout) {
  EXPECT_EQ(Run({"submit", "--help"}), 0);
  EXPECT_NE(out.find("--max-trials N"), std::string::npos) << out;
  EXPECT_NE(out.find("--json"), std::string::npos) << out;
  EXPECT_EQ(Run({"--version"}), 0);
  EXPECT_EQ(out, "tool " + std::string(Version()) + "\n");
}

TEST_F(FlagsTest, AnErrorBecomesAMessageAndAStatus) {
  EXPECT_EQ(Run({"away"}), kExitNoServer);
  EXPECT_EQ(err, "tool: no ?]server\n");
}

TEST(PrintableTest, NothingDrivesTheTerminal) {
  EXPECT_EQ(Printable("\x1b[1;31merror\x1b[0m\r\n\tcafé"), "error\n\tcafé");
  EXPECT_EQ(Printable("a\x1b[2J\rb\xc2\x9b\x07\xff"), "a?[2J?b???");
}

}  // namespace
}  // namespace tunefleet
