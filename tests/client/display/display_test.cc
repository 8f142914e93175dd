#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "client/display/failures.h"
#include "client/display/listings.h"
#include "client/display/phrases.h"
#include "client/display/progress.h"
#include "client/display/records.h"
#include "client/display/summary.h"
#include "client/display/table.h"
#include "client/display/trial_list.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

template <typename Message>
Message Parsed(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

v1::Trial TrialOf(std::int64_t tile, v1::TrialStatus status, double time_ms,
                  const std::string& message = "") {
  v1::Trial trial;
  trial.set_device("GPU");
  trial.set_toolkit("kit 1");
  *trial.mutable_config() = ToProto(Values{{"tile", tile}});
  trial.mutable_measurement()->set_status(status);
  trial.mutable_measurement()->set_time_ms(time_ms);
  trial.mutable_measurement()->set_message(message);
  return trial;
}

v1::JobStatus Running(std::int64_t measured, std::int64_t reused, std::int64_t planned) {
  v1::JobStatus job;
  job.set_state(v1::JOB_STATE_RUNNING);
  job.mutable_trials()->set_measured(measured);
  job.mutable_trials()->set_reused(reused);
  job.mutable_trials()->set_planned(planned);
  v1::SearchStatus& search = *job.add_searches();
  search.set_device("GPU");
  search.set_toolkit("kit 1");
  search.set_state(v1::SEARCH_STATE_SEARCHING);
  *search.mutable_trials() = job.trials();
  return job;
}

const Progress::Time kStart{1000h};

TEST(Phrases, TimesKeepFourDigitsAcrossUnits) {
  EXPECT_EQ(TimeText(0.012345), "12.35 us");
  EXPECT_EQ(TimeText(0.99999), "1.000 ms");
  EXPECT_EQ(TimeText(9.9999), "10.00 ms");
  EXPECT_EQ(TimeText(2500), "2.500 s");
  EXPECT_EQ(SpeedupText(17.24), "17.2x");
  EXPECT_EQ(DurationText(125s), "2m05s");
  EXPECT_EQ(DurationText(-3s), "0s");
  EXPECT_EQ(DurationText(76h), "3d04h");
}

TEST(Phrases, ShellWordsAreQuotedOnlyIfTheyMustBe) {
  EXPECT_EQ(ShellWord("a/b.yaml"), "a/b.yaml");
  EXPECT_EQ(ShellWord("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(ShellWord(""), "''");
}

TEST(Phrases, WidthIsInColumns) {
  EXPECT_EQ(TextWidth("größe"), 5);
  EXPECT_EQ(TextWidth("行列"), 4);
  EXPECT_EQ(TextWidth("e\u0301"), 1);
  EXPECT_EQ(OneLine("行列の積です", 8), "行列...");
}

TEST(Phrases, NothingInALineDrivesATerminal) {
  EXPECT_EQ(OneLine("\x1b[1;31merror\x1b[0m\x1b]0;title\a\r\nnext\tcell"),
            "error?]0;title? next cell");
  EXPECT_EQ(OneLine("a\xc2\x9b"
                    "b\xe2\x80\xae"
                    "c\xff"),
            "a?b?c?");
}

TEST(Phrases, AnyBytesGiveACleanLineThatFits) {
  const std::vector<std::string> pieces = {"\x1b", "[",    "m",    "\n",   "\r", "é", "行",
                                           "\xc2", "\x9b", "\xe2", "\x80", "\a", "x", {'\0'}};
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    for (auto left = random.Below(20); left > 0; --left)
      bytes += pieces[random.Below(pieces.size())];
    const std::size_t width = random.Below(12);
    const std::string line = OneLine(bytes, width);
    ASSERT_TRUE(IsCleanText(line));
    ASSERT_LE(TextWidth(line), width);
    ASSERT_EQ(line.find_first_of("\x1b\n\r\a"), std::string::npos);
    ASSERT_EQ(line.find("\xc2\x9b"), std::string::npos);
    ASSERT_TRUE(nlohmann::json::accept(Json(bytes).text()));
  }
}

TEST(Json, ValuesKeepTheirTypesAndEveryDigit) {
  const Values values = {{"big", std::numeric_limits<std::int64_t>::max()},
                         {"flag", true},
                         {"real", 2.0},
                         {"text", std::string("\"\x1b\u009b")},
                         {"tiny", 1e-7}};
  const std::vector<std::string> order = {"tiny", "real"};
  EXPECT_EQ(Json::Of(values, order).text(),
            R"({"tiny": 1e-07, "real": 2.0, "big": 9223372036854775807, "flag": true, )"
            R"("text": "\"\u001b\u009b"})");
  EXPECT_EQ(Json::List().Add(std::nan("")).Add(HUGE_VAL).text(), "[null, null]");
}

TEST(Table, AlignsColumnsAndDropsEmptyOnes) {
  Table table({"NAME", "UNUSED", ">COUNT"});
  table.Add({"行列", "", "1"});
  table.Add({"two\nlines", "", "200"});
  EXPECT_EQ(table.Render(" "),
            " NAME       COUNT\n"
            " 行列           1\n"
            " two lines    200\n");
  EXPECT_EQ(Table({"NAME"}).Render(), "");
}

TEST(Progress, RateAndTimeLeftCountOnlyMeasuredTrials) {
  Progress progress({});
  std::ignore = progress.Update(Running(0, 0, 100), kStart);
  std::ignore = progress.Update(Running(20, 40, 100), kStart + 10s);
  EXPECT_EQ(progress.Line(kStart + 10s), "60/100 trials, 40 reused, 2.0/s, 20s left");
}

TEST(Progress, TimeInTheQueueDoesNotLowerTheRate) {
  Progress progress({});
  v1::JobStatus queued = Running(0, 0, 100);
  queued.set_state(v1::JOB_STATE_QUEUED);
  std::ignore = progress.Update(queued, kStart);
  EXPECT_EQ(progress.Line(kStart), "0/100 trials, queued");
  std::ignore = progress.Update(Running(0, 0, 100), kStart + 1h);
  std::ignore = progress.Update(Running(10, 0, 100), kStart + 1h + 1s);
  EXPECT_THAT(progress.Line(kStart + 1h + 1s), HasSubstr("10.0/s, 9s left"));
}

TEST(Progress, ADeadlineCapsTheTimeLeft) {
  Progress progress({});
  std::ignore = progress.Update(Running(0, 0, 1'000'000), kStart);
  v1::JobStatus job = Running(1, 0, 1'000'000);
  job.mutable_searches(0)->mutable_deadline()->set_seconds(1000 * 3600 + 31);
  std::ignore = progress.Update(job, kStart + 1s);
  EXPECT_THAT(progress.Line(kStart + 1s), HasSubstr("30s left"));
}

TEST(Progress, NewsIsToldOnce) {
  Progress progress({});
  v1::JobStatus job = Running(0, 0, 10);
  job.add_notes("the CPU is used");
  job.set_waiting_for("an agent");
  EXPECT_THAT(progress.Update(job, kStart),
              ElementsAre("note: the CPU is used", "target: GPU, kit 1", "waiting for an agent"));
  EXPECT_THAT(progress.Update(job, kStart + 1s), IsEmpty());
}

TEST(Progress, TheBarFitsEveryWidth) {
  Progress progress({});
  v1::JobStatus job = Running(5, 0, 10);
  v1::Contender& leader = *job.mutable_searches(0)->mutable_leader();
  *leader.mutable_config() = ToProto(Values{{"type", std::string("行列\n\x1b[2J")}});
  leader.set_time_ms(1.5);
  leader.set_speedup(2);
  std::ignore = progress.Update(job, kStart);
  EXPECT_EQ(progress.Bar(kStart, 72),
            "[######------] 5/10 trials, best 1.500 ms (2.00x): type=行列 ?[2J");
  for (std::size_t width = 0; width < 200; ++width) {
    ASSERT_LE(TextWidth(progress.Bar(kStart, width)), width);
  }
}

TEST(Failures, CausesThatDifferOnlyInNumbersAreOne) {
  Failures failures;
  failures.Add(TrialOf(1, v1::TRIAL_STATUS_OK, 1));
  EXPECT_EQ(failures.Render({}), "");
  failures.Add(TrialOf(2, v1::TRIAL_STATUS_COMPILE_ERROR, 0, "In k:\nk.c:7: error: no\n  ^"));
  failures.Add(TrialOf(3, v1::TRIAL_STATUS_WRONG_RESULT, 0, "c[12] is 1.5, not 2"));
  failures.Add(TrialOf(4, v1::TRIAL_STATUS_WRONG_RESULT, 0, "c[7] is -3e-07, not 0.25"));
  EXPECT_EQ(failures.Render({}),
            "Failures:\n"
            "  2 wrong_result, such as tile=3\n    c[12] is 1.5, not 2\n"
            "  1 compile_error, with tile=2\n    k.c:7: error: no\n");
}

TEST(TrialsTable, RanksByTheObjectiveWithFailuresLast) {
  std::vector<v1::Trial> trials = {TrialOf(1, v1::TRIAL_STATUS_CRASHED, 0, "signal 11"),
                                   TrialOf(2, v1::TRIAL_STATUS_OK, 1),
                                   TrialOf(3, v1::TRIAL_STATUS_OK, 2)};
  (*trials[1].mutable_measurement()->mutable_metrics())["score"] = 10;
  (*trials[2].mutable_measurement()->mutable_metrics())["score"] = 20;
  const auto job = Parsed<v1::Job>(
      R"(parameters { name: "tile" } objective { metric: "score" maximize: true })");
  EXPECT_EQ(TrialsTable(trials, job),
            "GPU, kit 1\n"
            "  tile      TIME  score  SAMPLES  STATUS   MESSAGE\n"
            "     3  2.000 ms     20        0  ok\n"
            "     2  1.000 ms     10        0  ok\n"
            "     1                            crashed  signal 11\n");
}

TEST(FailedTrialsText, ShowsWholeMessagesAndOutputSafely) {
  v1::Trial trial = TrialOf(1, v1::TRIAL_STATUS_CRASHED, 0, "first\nsecond");
  trial.mutable_measurement()->set_output("\x1b[2Jhello\n");
  EXPECT_EQ(FailedTrialsText({&trial, 1}, {}),
            "GPU, kit 1\n\n  tile=1: crashed\n    first\n    second\n"
            "    It printed:\n      ?[2Jhello\n");
}

constexpr char kFinishedJob[] = R"(
  id: 9007199254740993 name: "gemm" kernel_hash: "k1:ab" state: JOB_STATE_SUCCEEDED
  objective: "time_ms" submit_time { seconds: 100 } finish_time { seconds: 225 }
  trials { measured: 1 reused: 2 }
  searches {
    device: "GPU" toolkit: "kit 1" state: SEARCH_STATE_SUCCEEDED
    baseline { key: "tile" value { int_value: 1 } }
    finalists { config { key: "tile" value { int_value: 4 } } time_ms: 1 speedup: 3 }
    finalists { config { key: "tile" value { int_value: 1 } } time_ms: 3 speedup: 1 }
    results {
      workload { key: "n" value { int_value: 64 } }
      config { key: "tile" value { int_value: 4 } }
      measurement { time_ms: 1 time_low_ms: 0.9 time_high_ms: 1.1 }
      baseline_ms: 3 speedup: 3 verified: VERIFICATION_BASELINE served: true
    }
  })";

TEST(JobJson, HasTheDocumentedFields) {
  const auto json = nlohmann::json::parse(JobJson(Parsed<v1::JobStatus>(kFinishedJob)).text());
  EXPECT_EQ(json["id"].get<std::int64_t>(), 9007199254740993);
  EXPECT_EQ(json["state"], "succeeded");
  EXPECT_EQ(json["kernel_hash"], "k1:ab");
  EXPECT_EQ(json["trials"]["measured"], 1);
  EXPECT_EQ(json["trials"]["reused"], 2);
  EXPECT_TRUE(json["start_time"].is_null());
  const auto expected = nlohmann::json::parse(
      R"({"device": "GPU", "toolkit": "kit 1", "workload": {"n": 64}, "config": {"tile": 4},
          "time_ms": 1.0, "speedup": 3.0, "verified": "baseline"})");
  for (const auto& [name, value] : expected.items()) EXPECT_EQ(json["results"][0][name], value);
}

TEST(TrialJson, AFailureHasNoTime) {
  const auto json =
      nlohmann::json::parse(TrialJson(TrialOf(1, v1::TRIAL_STATUS_TIMEOUT, 5), {}, false).text());
  EXPECT_EQ(json["status"], "timeout");
  EXPECT_TRUE(json["time_ms"].is_null());
}

TEST(JobSummary, ShowsTheWinnerAndTheLeaders) {
  auto job = Parsed<v1::JobStatus>(kFinishedJob);
  EXPECT_THAT(
      JobSummary(job, {}),
      AllOf(HasSubstr("(gemm) succeeded after 2m05s: 1 trial measured, 2 reused."),
            HasSubstr("3.00x over the baseline's 3.000 ms\n  baseline  tile=1\n"),
            HasSubstr(" 1     4  1.000 ms     3.00x\n         2     1  3.000 ms     1.00x\n"),
            Not(HasSubstr("served"))));
  job.mutable_searches(0)->mutable_results(0)->set_verified(v1::VERIFICATION_NONE);
  EXPECT_THAT(JobSummary(job, {}), HasSubstr("its outputs were not checked"));
}

TEST(JobSummary, FinalistsHaveColumnsOnlyWhereTheyDiffer) {
  auto job = Parsed<v1::JobStatus>(kFinishedJob);
  for (v1::Contender& finalist : *job.mutable_searches(0)->mutable_finalists()) {
    (*finalist.mutable_config())["fixed"].set_int_value(7);
  }
  EXPECT_THAT(JobSummary(job, {}), HasSubstr("  FINALIST  tile      TIME  SPEED-UP\n"));
}

TEST(Failures, AFortranErrorKeepsItsPlace) {
  EXPECT_EQ(CauseOf("a.f90:2:1:\n\nWarning: odd\na.f90:16:15:\n\n   16 | c = b(1:\n      |   1\n"
                    "Error: Syntax error at (1)\n"),
            "a.f90:16:15: Error: Syntax error at (1)");
  EXPECT_EQ(CauseOf("Error: no place"), "Error: no place");
}

TEST(JobSummary, SaysWhyTheFirstFinalistIsNotTheWinner) {
  auto job = Parsed<v1::JobStatus>(kFinishedJob);
  EXPECT_THAT(JobSummary(job, {}), Not(HasSubstr("stored best")));
  job.mutable_searches(0)->mutable_finalists()->SwapElements(0, 1);
  EXPECT_THAT(JobSummary(job, {}), HasSubstr("a stored best yields only to a clear win"));
}

TEST(TrialsTable, AConfigThatCannotWinComesAfterThoseThatCan) {
  const std::vector<v1::Trial> trials = {
      TrialOf(1, v1::TRIAL_STATUS_CRASHED, 0),
      TrialOf(2, v1::TRIAL_STATUS_OK, 1, "cannot win: it breaks \"a < 2\" with a=3"),
      TrialOf(3, v1::TRIAL_STATUS_OK, 2)};
  EXPECT_THAT(TrialsTable(trials, {}),
              testing::ContainsRegex("2.000 ms.*1.000 ms.*cannot win: it breaks.*a=3.*crashed"));
}

TEST(JobSummary, ShowsTheFrontAndHowToAskForItsOtherEnd) {
  auto job = Parsed<v1::JobStatus>(R"(objective: "time_ms" second_objective: "energy_j" searches {
      results { profile: "time_ms" }
      front { config { key: "t" value { int_value: 8 } } time_ms: 1 second_objective: 0.75 }
      front { config { key: "t" value { int_value: 2 } } time_ms: 3 second_objective: 0.25 } })");
  EXPECT_THAT(JobSummary(job, {}), HasSubstr("  FRONT  t      TIME  energy_j\n"
                                             "      1  8  1.000 ms      0.75\n"
                                             "      2  2  3.000 ms      0.25\n"));
  EXPECT_THAT(JobSummary(job, {}), HasSubstr("look up the profile energy_j"));
  const auto json = nlohmann::json::parse(JobJson(job, {}).text());
  EXPECT_EQ(json["second_objective"], "energy_j");
  EXPECT_EQ(json["searches"][0]["front"][1]["second_objective"], 0.25);
  for (int i = 0; i < 5; ++i) *job.add_searches() = v1::SearchStatus(job.searches(0));
  EXPECT_THAT(JobSummary(job, {}), testing::ContainsRegex("BEST IN energy_j.*t=2 .*0.25 +2\n"));
}

TEST(JobSummary, ShowsACoverOnceForEachTarget) {
  v1::JobStatus job;
  for (const char* device : {"A", "B", "A", "B", "A"}) {
    *job.add_searches() = Parsed<v1::SearchStatus>(
        "cover { configs: 1 mean: 0.7 worst: 0.4 } cover { configs: 2 mean: 0.9 worst: 0.85 }");
    job.mutable_searches()->rbegin()->set_device(device);
    const std::string text = JobSummary(job, {});
    const std::size_t targets = std::min(job.searches_size(), 2);
    EXPECT_EQ(std::ranges::count(text, '%'), 4 * targets);
    EXPECT_THAT(text, testing::ContainsRegex(" 2 +90.0% +85.0%\n"));
    const auto covers = nlohmann::json::parse(JobJson(job, {}).text())["covers"];
    ASSERT_EQ(covers.size(), targets);
    EXPECT_EQ(covers[0]["scores"][1]["worst"], 0.85);
  }
}

TEST(JobSummary, TellsTheCoversOfSpecializationsApart) {
  v1::JobStatus job;
  for (const std::int64_t i : {0, 1, 2, 3}) {
    v1::SearchStatus& search = *job.add_searches();
    *search.add_workloads()->mutable_values() = ToProto(Values{{"bits", i / 2}, {"n", i % 2}});
    search.add_cover()->set_mean(i < 2 ? 0.5 : 0.7);
  }
  EXPECT_THAT(JobSummary(job, {}), testing::ContainsRegex("\\(bits=0 on .*50.0%.*\\(bits=1 on "));
}

TEST(JobsTable, AWaitingJobSaysWhatFor) {
  v1::JobStatus job = Running(0, 0, 10);
  job.set_waiting_for("an agent with *A100*");
  EXPECT_THAT(JobsTable({&job, 1}), HasSubstr("waiting for an agent with *A100*"));
}

}  // namespace
}  // namespace tunefleet::client
