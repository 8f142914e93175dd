// Whole jobs through the scheduler and PostgreSQL, with times that the tests choose.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "server/scheduler/intake.h"
#include "server/scheduler/miss_tuner.h"
#include "server/scheduler/trial_list.h"
#include "server/store/job_status.h"
#include "server/store/misses.h"
#include "tests/server/scheduler/scripted_agent.h"
#include "tests/server/test_database.h"

namespace tunefleet::server {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::SizeIs;

constexpr double kWrong = -v1::TRIAL_STATUS_WRONG_RESULT;
constexpr double kCompileError = -v1::TRIAL_STATUS_COMPILE_ERROR;
constexpr double kMachineError = -v1::TRIAL_STATUS_MACHINE_ERROR;

double Valley(const Question& q) { return 1 + std::abs(static_cast<double>(q.x) - 17) / 10; }

std::int64_t WinnerOf(const v1::JobStatus& job, int search = 0) {
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED) << job.message();
  const auto& results = job.searches(search).results();
  return results.empty() ? -1 : results[0].config().at("x").int_value();
}

std::pair<std::int64_t, std::int64_t> MeasuredAndReused(const v1::JobStatus& job) {
  return {job.trials().measured(), job.trials().reused()};
}

class SchedulerTest : public ::testing::Test {
 protected:
  std::unique_ptr<Scheduler> StartServer() {
    return std::make_unique<Scheduler>(*database, std::to_string(servers++), 1h, 2);
  }

  std::int64_t Submit(const v1::Job& job) {
    v1::SubmitJobRequest request;
    *request.mutable_job() = job;
    request.set_queue(true);
    return SubmitJob(*database, server->server_id(), request).id();
  }

  v1::JobStatus Await(std::int64_t id, const std::function<bool(const v1::JobStatus&)>& holds =
                                           &v1::JobStatus::has_finish_time) {
    for (const auto end = std::chrono::steady_clock::now() + 200s;;) {
      auto job = database->Transact([&](Transaction& tx) { return ReadJobStatus(tx, id); });
      if (holds(job)) return job;
      if (std::chrono::steady_clock::now() > end) throw std::runtime_error(job.DebugString());
      std::this_thread::sleep_for(10ms);
    }
  }

  v1::JobStatus Tune(const v1::Job& job) { return Await(Submit(job)); }

  std::multiset<std::int64_t> Tried(std::int64_t id, bool failed_only = false) {
    v1::ListTrialsRequest request;
    request.set_job_id(id);
    request.set_page_size(7);
    request.set_failed_only(failed_only);
    std::multiset<std::int64_t> tried;
    do {
      const v1::ListTrialsResponse page = ListJobTrials(*database, request);
      for (const v1::Trial& trial : page.trials()) tried.insert(trial.config().at("x").int_value());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return tried;
  }

  std::unique_ptr<Database> database = NewDatabase();
  int servers = 0;
  std::unique_ptr<Scheduler> server = StartServer();
};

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

TEST_F(SchedulerTest, WhenAllLeadersFailInTheFinalTheNextOnesMeet) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final && q.x > 5 ? kWrong : std::pow(0.5, q.x);
  });
  const v1::JobStatus job = Tune(JobOfSize(10));
  EXPECT_EQ(WinnerOf(job), 5);
  EXPECT_EQ(Tried(job.id(), /*failed_only=*/true), (std::multiset<std::int64_t>{6, 7, 8, 9}));
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(10))), 5);
}

TEST_F(SchedulerTest, ABaselineThatFailsInTheFinalLeavesNoBestAndIsNotChosenAgain) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final && q.x == 0 ? kWrong : Valley(q);
  });
  EXPECT_THAT(Tune(JobOfSize(20)).message(), HasSubstr("the baseline failed in the final"));
  EXPECT_EQ(WinnerOf(Tune(JobOfSize(20))), 17);
}

TEST_F(SchedulerTest, TheBaselineIsTheFirstConfigThatRunsUnlessItIsNamed) {
  const ScriptedAgent agent(*server, "card",
                            [](const Question& q) { return q.x < 3 ? kCompileError : Valley(q); });
  EXPECT_EQ(Tune(JobOfSize(20)).searches(0).baseline().at("x").int_value(), 3);
  EXPECT_THAT(Tune(JobOfSize(20, R"(baseline { key: "x" value { int_value: 1 } })")).message(),
              HasSubstr("the baseline has to run, but x=1 ended as compile_error"));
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
