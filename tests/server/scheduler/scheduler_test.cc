// Whole jobs through the scheduler and PostgreSQL, with times that the tests choose.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "core/job/misfit.h"
#include "core/wire/durations.h"
#include "server/scheduler/miss_tuner.h"
#include "server/store/misses.h"
#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::SizeIs;

TEST_F(SchedulerTest, ManyJobsOnTwoServersTryEachConfigOnce) {
  const auto second = StartServer();
  std::list<ScriptedAgent> agents;
  for (int n = 0; n < 6; ++n) agents.emplace_back(n % 2 == 0 ? *server : *second, "card", Valley);
  std::vector<std::int64_t> ids;
  for (int n = 1; n <= 6; ++n) ids.push_back(Submit(JobOfSize(40, WorkloadN(n))));
  for (const std::int64_t id : ids) {
    EXPECT_EQ(WinnerOf(Await(id)), 17);
    const std::multiset<std::int64_t> tried = Tried(id);
    EXPECT_THAT(tried, SizeIs(40));
    EXPECT_THAT(std::set(tried.begin(), tried.end()), SizeIs(40));
  }
}

TEST_F(SchedulerTest, AnotherServerContinuesASearchFromItsTrials) {
  const std::int64_t id = Submit(JobOfSize(500, "search { max_trials: 60 }"));
  for (const int goal : {1, 15, 40}) {
    std::atomic<int> asked = 0;
    {
      const ScriptedAgent agent(*server, "card", [&](const Question& q) {
        if (++asked > goal) std::this_thread::sleep_for(20ms);
        return Valley(q);
      });
      Await(id, [&](const v1::JobStatus& job) { return job.trials().measured() >= goal; });
    }
    server = nullptr;
    server = StartServer();
  }
  const ScriptedAgent agent(*server, "card", Valley);
  EXPECT_EQ(WinnerOf(Await(id)), 17);
  const std::multiset<std::int64_t> tried = Tried(id);
  EXPECT_THAT(tried, SizeIs(60));
  EXPECT_THAT(std::set(tried.begin(), tried.end()), SizeIs(60));
}

TEST_F(SchedulerTest, TheSameSearchAgainMeasuresNothingAndHoldsNoFinal) {
  const ScriptedAgent agent(*server, "card", Valley);
  std::int64_t n = 0;
  for (const std::string search :
       {"max_trials: 30", "max_trials: 30 strategy: 'random'",
        "max_trials: 30 strategy: 'genetic_algorithm'", "patience: 12"}) {
    const v1::Job job = JobOfSize(300, WorkloadN(++n) + "search { " + search + " }");
    const v1::JobStatus first = Tune(job);
    const int finals = agent.finals();
    const v1::JobStatus again = Tune(job);
    EXPECT_LT(first.trials().measured(), 200) << search;
    EXPECT_EQ(MeasuredAndReused(again), std::pair(0L, first.trials().measured())) << search;
    EXPECT_EQ(WinnerOf(again), WinnerOf(first)) << search;
    EXPECT_EQ(agent.finals(), finals) << search;
  }
}

TEST_F(SchedulerTest, ATwinWaitsForTheFirstJobsTrials) {
  const ScriptedAgent agent(*server, "card", Valley);
  const std::int64_t first = Submit(JobOfSize(50));
  const std::int64_t twin = Submit(JobOfSize(50));
  EXPECT_EQ(MeasuredAndReused(Await(first)), std::pair(50L, 0L));
  EXPECT_EQ(MeasuredAndReused(Await(twin)), std::pair(0L, 50L));
}

TEST_F(SchedulerTest, TheBestWinsFromASlowCard) {
  // Only the slow card's agent is there when x=17 is tried, and the quick one has the final.
  const auto gentle = [](const Question& q) {
    return 1 + std::abs(static_cast<double>(q.x) - 17) / 500;
  };
  const std::string baseline = R"(baseline { key: "x" value { int_value: 0 } } )";
  {
    const ScriptedAgent quick(*server, "quick", gentle);
    Tune(JobOfSize(30, baseline + "constraints: 'x != 17'"));
  }
  const ScriptedAgent slow(*server, "slow", gentle, /*slowness=*/1.5);
  const v1::JobStatus job = Tune(JobOfSize(30, baseline));
  EXPECT_EQ(MeasuredAndReused(job), std::pair(1L, 29L));
  EXPECT_EQ(job.searches(0).leader().config().at("x").int_value(), 17);
  EXPECT_EQ(job.searches(0).finalists(0).config().at("x").int_value(), 17);
}

TEST_F(SchedulerTest, TheBaselineIsTheFirstConfigThatRunsUnlessItIsNamed) {
  const ScriptedAgent agent(*server, "card",
                            [](const Question& q) { return q.x < 3 ? kCompileError : Valley(q); });
  EXPECT_EQ(Tune(JobOfSize(20)).searches(0).baseline().at("x").int_value(), 3);
  EXPECT_THAT(Tune(JobOfSize(20, R"(baseline { key: "x" value { int_value: 1 } })")).message(),
              HasSubstr("the baseline has to run, but x=1 ended as compile_error"));
}

TEST_F(SchedulerTest, ArgumentsThatFitNoConfigEndTheJobAtOnce) {
  const auto misfit = [](const Question&, const Values&, v1::Measurement& measurement) {
    measurement.set_status(v1::TRIAL_STATUS_LAUNCH_ERROR);
    measurement.set_message(std::string(kMisfitPrefix) + "it takes 2 arguments");
  };
  const ScriptedAgent agent(*server, "card", Valley, 1, 2, {.amend = misfit});
  const v1::JobStatus job = Tune(JobOfSize(200));
  EXPECT_THAT(job.message(), HasSubstr("launch_error: the job does not fit the kernel"));
  EXPECT_EQ(job.trials().measured(), 8);
}

TEST_F(SchedulerTest, ATrialKeepsThatItWasBeyondTheDevicesLimits) {
  const auto refuse = [](const Question& q, const Values&, v1::Measurement& measurement) {
    if (q.x == 1) measurement.set_status(v1::TRIAL_STATUS_LAUNCH_ERROR);
    measurement.set_beyond_limits(q.x == 1);
  };
  const ScriptedAgent agent(*server, "card", Valley, 1, 2, {.amend = refuse});
  v1::ListTrialsRequest request;
  request.set_job_id(Tune(JobOfSize(3)).id());
  const v1::ListTrialsResponse page = ListJobTrials(*database, request);
  ASSERT_THAT(page.trials(), SizeIs(3));
  for (const v1::Trial& trial : page.trials()) {
    EXPECT_EQ(trial.measurement().beyond_limits(), trial.config().at("x").int_value() == 1);
  }
}

TEST_F(SchedulerTest, AMachineErrorIsTriedAgainElsewhere) {
  std::atomic<bool> failed = false;
  const ScriptedAgent agent(*server, "card", [&](const Question& q) {
    return q.x == 17 && !failed.exchange(true) ? kMachineError : Valley(q);
  });
  const v1::JobStatus job = Tune(JobOfSize(20));
  EXPECT_EQ(WinnerOf(job), 17);
  EXPECT_EQ(job.trials().failed(), 0);
}

double NeedsNewHeader(const Question& q) { return q.x % 2 == 1 ? kCompileError : Valley(q); }

TEST_F(SchedulerTest, ACompileErrorGoesToASecondNodeAndIsReusedOnlyIfAllHaveItsInputs) {
  const ScriptedAgent outdated(*server, "old", NeedsNewHeader, 1, 2, {.header = "1"});
  EXPECT_NE(WinnerOf(Tune(JobOfSize(20))), 17);
  EXPECT_EQ(MeasuredAndReused(Tune(JobOfSize(20))), std::pair(0L, 20L));
  const ScriptedAgent current(*server, "new", Valley, 1, 2, {.header = "2"});
  const v1::JobStatus job = Tune(JobOfSize(20));
  EXPECT_EQ(MeasuredAndReused(job), std::pair(10L, 10L));
  EXPECT_THAT(Tried(job.id(), /*failed_only=*/true), SizeIs(0));
  EXPECT_EQ(WinnerOf(job), 17);
}

TEST_F(SchedulerTest, ALackIsNotReusedUnlessEveryAgentWasAsked) {
  std::list<ScriptedAgent> agents;
  const auto measured_with = [&](std::size_t count) {
    while (agents.size() < count) {
      agents.emplace_back(*server, "card", NeedsNewHeader, 1, 1, AgentExtras{.header = "1"});
    }
    return Tune(JobOfSize(4)).trials().measured();
  };
  EXPECT_EQ(measured_with(1), 4);
  EXPECT_EQ(measured_with(16), 0);
  EXPECT_EQ(measured_with(17), 2);
}

TEST_F(SchedulerTest, ANodeThatFailsAtAJobLeavesItToTheOthers) {
  const ScriptedAgent good(*server, "good", Valley);
  std::int64_t n = 0;
  for (const double failure : {kMachineError, kReferenceCrashed}) {
    const ScriptedAgent bad(*server, "bad", [failure](const Question&) { return failure; });
    const v1::JobStatus job = Tune(JobOfSize(30, WorkloadN(++n)));
    EXPECT_EQ(WinnerOf(job), 17);
    EXPECT_EQ(job.trials().failed(), 0);
  }
}

TEST_F(SchedulerTest, AFailureOfTheReferenceEndsTheSearchAndIsNotReused) {
  {
    const ScriptedAgent agent(*server, "card", [](const Question&) { return kReferenceCrashed; });
    const v1::JobStatus job = Tune(JobOfSize(30));
    EXPECT_EQ(job.state(), v1::JOB_STATE_FAILED);
    EXPECT_EQ(job.trials().measured(), 2);
  }
  const ScriptedAgent agent(*server, "card", Valley);
  EXPECT_EQ(MeasuredAndReused(Tune(JobOfSize(30))), std::pair(30L, 0L));
}

TEST_F(SchedulerTest, TrialsAreReusedFromAmongThousandsOfOtherConfigs) {
  const ScriptedAgent agent(*server, "card", Valley);
  const auto tune = [&](std::int64_t size) {
    return MeasuredAndReused(Tune(JobOfSize(size, "search { strategy: 'brute_force' }")));
  };
  EXPECT_EQ(tune(2100), std::pair(2100L, 0L));
  EXPECT_EQ(tune(20), std::pair(0L, 20L));
  EXPECT_EQ(tune(2101), std::pair(1L, 2100L));
}

TEST_F(SchedulerTest, AKernelThatNeverCompilesIsNotTriedThroughoutItsSpace) {
  const ScriptedAgent agent(*server, "card", [](const Question&) { return kCompileError; });
  const v1::JobStatus job = Tune(JobOfSize(5000, "search { strategy: 'brute_force' }"));
  EXPECT_THAT(job.message(), HasSubstr("failed alike"));
  EXPECT_EQ(job.trials().measured(), 128);
}

TEST_F(SchedulerTest, TimeInTheQueueDoesNotCountAgainstMaxTime) {
  std::atomic<bool> blocked = true;
  std::atomic<bool> is_blocking = false;
  const auto script = [&](const Question& q) {
    for (is_blocking = true; q.n == 1 && blocked;) std::this_thread::sleep_for(10ms);
    return Valley(q);
  };
  const ScriptedAgent agent(*server, "card", script, /*slowness=*/1, /*slots=*/1);
  Submit(JobOfSize(1, WorkloadN(1)));
  while (!is_blocking) std::this_thread::sleep_for(10ms);
  const std::int64_t id =
      Submit(JobOfSize(2, WorkloadN(2) + "search { max_time { seconds: 600 } }"));
  Await(id, [](const v1::JobStatus& job) { return job.searches(0).has_deadline(); });
  clock.Skip(700s);
  Await(id, [](const v1::JobStatus& job) {
    return job.waiting_for().find("other jobs are ahead") != std::string::npos &&
           FromProto(job.searches(0).deadline()) - FromProto(job.start_time()) > 1300s;
  });
  blocked = false;
  EXPECT_EQ(WinnerOf(Await(id)), 1);
}

TEST_F(SchedulerTest, ASharedWinnerFollowsTheWeightsAndReusesEachWorkload) {
  // x=1 is four times as quick on n=1, x=2 twice as quick on n=2; each is slower on the other.
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    if (q.x == 0) return 4.0;
    return q.x == q.n ? static_cast<double>(q.x) : 8.0;
  });
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(3, WorkloadN(1)))), 1);
  const std::string shared = WorkloadN(1) + WorkloadN(2) + "winner: WINNER_SHARED ";
  const v1::JobStatus even = Tune(JobOfSize(3, shared));
  EXPECT_EQ(MeasuredAndReused(even), std::pair(3L, 3L));
  EXPECT_EQ(WinnerOf(even), 1);
  const v1::Contender& winner = even.searches(0).finalists(0);
  EXPECT_DOUBLE_EQ(winner.speedup(), 2.25);
  EXPECT_DOUBLE_EQ(winner.worst_speedup(), 0.5);
  EXPECT_DOUBLE_EQ(winner.best_speedup(), 4);

  const v1::JobStatus skewed = Tune(JobOfSize(3, shared + "weights: [1, 9]"));
  EXPECT_EQ(MeasuredAndReused(skewed), std::pair(0L, 6L));
  EXPECT_EQ(WinnerOf(skewed), 2);
  for (const v1::Result& result : skewed.searches(0).results()) EXPECT_TRUE(result.served());
}

TEST_F(SchedulerTest, MissesAreTunedOnceEachWithinTheirBoundsAndRate) {
  const ScriptedAgent agent(*server, "card", Valley);
  const v1::JobStatus parent = Tune(JobOfSize(3, WorkloadN(1) + R"(tune_on_miss { max_per_hour: 2
      bounds { key: "n" value { low { int_value: 1 } high { int_value: 100 } } } })"));
  std::vector<MissCount> misses;
  for (const std::int64_t n : {500, 30, 20, 10}) {
    misses.push_back({.key = {parent.kernel_hash(), "time_ms", "model", "gcc 1", {{"n", n}}},
                      .count = n,
                      .last_time = {}});
  }
  database->Transact([&](Transaction& tx) { StoreMisses(tx, misses); });
  for (int round = 0; round < 2; ++round) QueueJobsForMisses(*database, server->server_id());

  const auto jobs = database->Transact([](Transaction& tx) { return ListJobs(tx, {}).jobs(); });
  ASSERT_EQ(jobs.size(), 3);
  std::set<std::int64_t> tuned;
  for (int index = 0; index < 2; ++index) {
    const v1::JobStatus child = Await(jobs[index].id());
    EXPECT_LT(child.priority(), 0);
    EXPECT_EQ(WinnerOf(child), 2);
    tuned.insert(child.searches(0).workloads(0).values().at("n").int_value());
  }
  EXPECT_EQ(tuned, (std::set<std::int64_t>{20, 30}));
}

}  // namespace
}  // namespace tunefleet::server
