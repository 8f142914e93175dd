// What a final publishes when its contenders fail.

#include <gmock/gmock.h>

#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

using ::testing::HasSubstr;

class FinalTest : public SchedulerTest {
 protected:
  // Each job gets an agent of its own, and measures afresh through a context of its own.
  v1::JobStatus TuneWith(const Script& script, const std::string& more = "") {
    const ScriptedAgent agent(*server, "card", script);
    return Tune(JobOfSize(20, more + " measure { samples: " + std::to_string(++jobs) + " }"));
  }

  std::int64_t ServedX(const v1::JobStatus& job) {
    return Served(job).value().config().at("x").int_value();
  }

  int jobs = 0;
};

TEST_F(FinalTest, WhenAllLeadersFailInTheFinalTheNextOnesMeet) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final && q.x > 5 ? kWrong : std::pow(0.5, q.x);
  });
  const v1::JobStatus job = Tune(JobOfSize(10));
  EXPECT_EQ(WinnerOf(job), 5);
  EXPECT_EQ(Tried(job.id(), /*failed_only=*/true), (std::multiset<std::int64_t>{6, 7, 8, 9}));
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(10))), 5);
}

TEST_F(FinalTest, ABaselineThatFailsInTheFinalLeavesNoBestAndIsNotChosenAgain) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final && q.x == 0 ? kWrong : Valley(q);
  });
  EXPECT_THAT(Tune(JobOfSize(20)).message(), HasSubstr("the baseline failed in the final"));
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(20))), 17);
}

TEST_F(FinalTest, ABestThatWasWrongInItsTrialGivesWayThoughItPassesTheFinal) {
  TuneWith(Valley);
  const v1::JobStatus job =
      TuneWith([](const Question& q) { return q.x == 17 && !q.in_final ? kWrong : Valley(q); });
  EXPECT_NE(WinnerOf(job), 17);
  EXPECT_EQ(ServedX(job), WinnerOf(job));
}

TEST_F(FinalTest, ALeaderGetsASecondChanceAfterWhatMayBeTheNodesFault) {
  for (const double failure : {-v1::TRIAL_STATUS_BAD_TIMING, -v1::TRIAL_STATUS_TIMEOUT}) {
    bool failed = false;
    const v1::JobStatus job = TuneWith([&](const Question& q) {
      return q.x == 17 && q.in_final && !std::exchange(failed, true) ? failure : Valley(q);
    });
    EXPECT_EQ(WinnerOf(job), 17);
    EXPECT_EQ(Served(job).value().revision(), 1);
  }
  const double hang = -v1::TRIAL_STATUS_TIMEOUT;
  EXPECT_NE(ServedX(TuneWith([&](const Question& q) { return q.x == 17 ? hang : Valley(q); })), 17);
}

TEST_F(FinalTest, ABaselineThatNobodyNamedCannotConvictABestWithAReference) {
  const std::string reference = R"(verify { reference { kernel {
      sources: "r.c" files { path: "r.c" content: "void r(int* y) {}" } entry: "r" language: "c" } } })";
  TuneWith(Valley, reference);
  EXPECT_EQ(Served(TuneWith(Valley, "name: 'other'")).value().verified(),
            v1::VERIFICATION_REFERENCE);
  const v1::JobStatus job =
      TuneWith([](const Question& q) { return q.x > 15 ? kDisagrees : Valley(q); });
  EXPECT_THAT(job.message(), HasSubstr("the baseline may be the wrong one"));
  EXPECT_EQ(ServedX(job), 17);
}

TEST_F(FinalTest, ABestThatProvesUnsafeIsWithdrawnEvenWithoutASuccessor) {
  const auto rising = [](const Question& q) { return static_cast<double>(1 + q.x); };
  EXPECT_EQ(ServedX(TuneWith(rising)), 0);
  // Another's job may itself be wrong.
  EXPECT_EQ(ServedX(TuneWith([](const Question&) { return kWrong; }, "name: 'other'")), 0);
  EXPECT_FALSE(
      Served(TuneWith([&](const Question& q) { return q.in_final ? kWrong : rising(q); })));
}

TEST_F(FinalTest, ABaselineThatNobodyNamedIsInDoubtIfMostFinalistsDisagree) {
  const auto script = [](const Question& q) { return q.in_final && q.x > 0 ? kDisagrees : 1; };
  const v1::JobStatus job = TuneWith(script);
  EXPECT_THAT(job.message(), HasSubstr("configs in the final disagree with the baseline"));
  EXPECT_FALSE(Served(job));
  EXPECT_EQ(WinnerOf(TuneWith(script, R"(baseline { key: "x" value { int_value: 0 } })")), 0);
}

TEST_F(FinalTest, ABaselineThatNobodyNamedIsInDoubtIfAFinalistWritesMore) {
  const auto amend = [](const Question& q, const Values& /*config*/, v1::Measurement& measurement) {
    if (!q.in_final || q.x != 17) return;
    measurement.set_status(v1::TRIAL_STATUS_WRONG_RESULT);
    (*measurement.mutable_metrics())["overwritten_elements"] = 3;
  };
  const ScriptedAgent agent(*server, "card", Valley, 1, 2, {.amend = amend});
  EXPECT_THAT(Tune(JobOfSize(20)).message(), HasSubstr("x=17 writes elements that are left alone"));
}

TEST_F(FinalTest, ADisagreementInTheFinalIsNotReusedUnderAnotherBaseline) {
  {
    const ScriptedAgent agent(*server, "card", [](const Question& q) {
      return q.x == 17 && q.in_final ? kDisagrees : Valley(q);
    });
    EXPECT_NE(WinnerOf(Tune(JobOfSize(20))), 17);
  }
  const ScriptedAgent agent(*server, "card", Valley);
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(20, R"(baseline { key: "x" value { int_value: 1 } })"))), 17);
}

}  // namespace
}  // namespace tunefleet::server
