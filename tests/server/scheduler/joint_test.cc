// Jobs with several workloads, budgets of configs, covers, and finishing early.

#include <gmock/gmock.h>

#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

// The best x for a workload is its n.
double ValleyAtN(const Question& q) { return 1 + std::abs(static_cast<double>(q.x - q.n)) / 10; }

std::string Workloads(const std::vector<std::int64_t>& sizes) {
  std::string text;
  for (const std::int64_t n : sizes) text += WorkloadN(n);
  return text;
}

std::vector<std::int64_t> Winners(const v1::JobStatus& job) {
  std::vector<std::int64_t> winners(job.searches_size());
  for (int index = 0; index < job.searches_size(); ++index) winners[index] = WinnerOf(job, index);
  return winners;
}

class JointTest : public SchedulerTest {
 protected:
  std::set<std::int64_t> Configs(std::int64_t id) {
    const std::multiset<std::int64_t> tried = Tried(id);
    return {tried.begin(), tried.end()};
  }

  void Finish(std::int64_t id) {
    database->Transact([&](Transaction& tx) { RequestFinish(tx, id); });
  }
};

TEST_F(JointTest, OneLeaseTriesAConfigOnEveryWorkloadAndEachHasItsOwnFinal) {
  const ScriptedAgent agent(*server, "card", ValleyAtN);
  const v1::JobStatus job = Tune(JobOfSize(10, Workloads({2, 2, 5, 8, 5})));
  EXPECT_THAT(Winners(job), ElementsAre(2, 5, 8));
  EXPECT_EQ(job.trials().measured(), 30);
  EXPECT_EQ(agent.trial_leases(), 10);
  EXPECT_EQ(agent.finals(), 3);
}

TEST_F(JointTest, WorkloadsKeepTheirOwnConstraintsBaselinesAndFailures) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    if (q.n == 9) return kReferenceCrashed;
    return q.n == 5 && q.x < 2 ? kWrong : ValleyAtN(q);
  });
  const v1::JobStatus job = Tune(JobOfSize(10, Workloads({2, 5, 8, 9}) + "constraints: 'x != n'"));
  EXPECT_EQ(job.state(), v1::JOB_STATE_FAILED);
  EXPECT_EQ(job.searches(1).baseline().at("x").int_value(), 2);
  EXPECT_EQ(job.searches(3).state(), v1::SEARCH_STATE_FAILED);
  for (int index = 0; index < 3; ++index) {
    const v1::SearchStatus& search = job.searches(index);
    ASSERT_THAT(search.results(), SizeIs(1));
    EXPECT_EQ(search.trials().measured(), 9);
    EXPECT_DOUBLE_EQ(search.results(0).measurement().time_ms(), 1.1);
  }
}

TEST_F(JointTest, AWorkloadThatFindsNoBaselineLeavesTheOthersTheirConfigs) {
  const ScriptedAgent agent(*server, "card",
                            [](const Question& q) { return q.n == 9 ? kWrong : ValleyAtN(q); });
  const v1::JobStatus job =
      Tune(JobOfSize(400, Workloads({9, 300}) + "search { max_configs: 40 }"));
  EXPECT_LE(Configs(job.id()).size(), 40);
  EXPECT_EQ(job.searches(0).state(), v1::SEARCH_STATE_FAILED);
  ASSERT_THAT(job.searches(1).results(), SizeIs(1));
  EXPECT_GT(job.searches(1).results(0).config().at("x").int_value(), 100);
}

TEST_F(JointTest, AWorkloadWhoseBaselineComesLateStillGetsItsWholeSpace) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.n == 25 && q.x < 12 ? kWrong : ValleyAtN(q);
  });
  const v1::JobStatus job = Tune(JobOfSize(30, Workloads({3, 25})));
  EXPECT_THAT(Winners(job), ElementsAre(3, 25));
  EXPECT_EQ(job.searches(1).baseline().at("x").int_value(), 12);
  EXPECT_EQ(job.trials().measured(), 60);
}

TEST_F(JointTest, MaxConfigsBoundsAllWorkloadsAcrossServersAndRepeats) {
  const v1::Job job = JobOfSize(400, Workloads({20, 100, 300}) + "search { max_configs: 12 }");
  const std::int64_t id = Submit(job);
  {
    const ScriptedAgent agent(*server, "card", ValleyAtN, 1, 2, {.most_trials = 6});
    Await(id, [&](const v1::JobStatus&) { return agent.trial_leases() > 6; });
  }
  server = nullptr;
  server = StartServer();
  const ScriptedAgent agent(*server, "card", ValleyAtN);
  EXPECT_EQ(Await(id).state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_THAT(Configs(id), SizeIs(12));
  EXPECT_EQ(Tune(job).trials().measured(), 0);
  const v1::JobStatus fewer =
      Tune(JobOfSize(400, Workloads({20, 100, 300}) + "search { max_configs: 5 }"));
  EXPECT_THAT(Configs(fewer.id()), SizeIs(5));
}

TEST_F(JointTest, ConfigsBeyondTheLimitsAreListedButCostNoBudget) {
  const auto amend = [](const Question& q, const Values&, v1::Measurement& measurement) {
    if (q.x % 4 == 0) return;
    measurement.set_status(v1::TRIAL_STATUS_LAUNCH_ERROR);
    measurement.set_beyond_limits(true);
  };
  const ScriptedAgent agent(*server, "card", Valley, 1, 2, {.amend = amend});
  std::int64_t n = 0;
  for (const std::string search :
       {"max_trials: 12", "max_configs: 12", "max_trials: 12 strategy: 'random'"}) {
    const v1::Job job = JobOfSize(400, WorkloadN(++n) + "search { " + search + " }");
    const v1::TrialCounts counts = Tune(job).trials();
    EXPECT_GT(counts.failed(), 0) << search;
    EXPECT_EQ(counts.measured() - counts.failed(), 12) << search;
    const int finals = agent.finals();
    EXPECT_EQ(Tune(job).trials().measured(), 0) << search;
    EXPECT_EQ(agent.finals(), finals) << search;
  }
}

const std::string kTwoClusters = Workloads({1, 2, 3, 16, 17, 18});

TEST_F(JointTest, ACoverIsKeptBesideEachWorkloadsOwnBestAndShrinksWithItsJob) {
  const ScriptedAgent agent(*server, "card", ValleyAtN);
  EXPECT_THAT(Winners(Tune(JobOfSize(20, kTwoClusters))), ElementsAre(1, 2, 3, 16, 17, 18));
  const v1::JobStatus two = Tune(JobOfSize(20, kTwoClusters + "winner: WINNER_AT_MOST at_most: 2"));
  EXPECT_THAT(Winners(two), ElementsAre(2, 2, 2, 17, 17, 17));
  const auto& scores = two.searches(0).cover();
  ASSERT_THAT(scores, SizeIs(2));
  EXPECT_LT(scores[0].mean(), 0.75);
  EXPECT_NEAR(scores[1].mean(), (2 + 4 / 1.1) / 6, 1e-9);
  EXPECT_NEAR(scores[1].worst(), 1 / 1.1, 1e-9);

  const v1::JobStatus one = Tune(JobOfSize(
      20, kTwoClusters + "winner: WINNER_AT_MOST at_most: 1 weights: [0, 0, 0, 0, 0, 1]"));
  EXPECT_THAT(Winners(one), Each(18));
  for (const v1::SearchStatus& search : one.searches()) EXPECT_TRUE(search.results(0).served());
  EXPECT_THAT(Winners(Tune(JobOfSize(20, kTwoClusters))), ElementsAre(1, 2, 3, 16, 17, 18));
}

TEST_F(JointTest, ACoverMeasuresWhatTheWorkloadsOwnSearchesDidNotNeed) {
  const ScriptedAgent agent(*server, "card", ValleyAtN);
  const std::string job = Workloads({20, 380}) + "search { max_trials: 12 } ";
  Tune(JobOfSize(400, job));
  EXPECT_GT(Tune(JobOfSize(400, job + "winner: WINNER_AT_MOST at_most: 1")).trials().measured(), 0);
}

TEST_F(JointTest, ACoverIsChosenAgainWhenOneOfItsConfigsFailsInAFinal) {
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final && q.x == 17 && q.n == 18 ? kWrong : ValleyAtN(q);
  });
  const std::vector<std::int64_t> winners =
      Winners(Tune(JobOfSize(20, kTwoClusters + "winner: WINNER_AT_MOST at_most: 2")));
  EXPECT_THAT(std::set(winners.begin(), winners.end()), SizeIs(2));
  EXPECT_THAT(winners.back(), ::testing::AnyOf(16, 18));
}

TEST_F(JointTest, AWorkloadThatTheCoverCannotServeSaysSo) {
  const ScriptedAgent agent(*server, "card", ValleyAtN);
  const v1::JobStatus job = Tune(JobOfSize(
      4, Workloads({1, 2, 3}) + "winner: WINNER_AT_MOST at_most: 1 constraints: 'x % 2 == n % 2'"));
  EXPECT_THAT(job.searches(1).message(), HasSubstr("raise `winner.at_most`"));
  EXPECT_EQ(job.searches(0).state(), v1::SEARCH_STATE_SUCCEEDED);
}

TEST_F(JointTest, FinishKeepsTheLeaderSoFarAndGivesUnopenedSearchesTheirBaseline) {
  const std::int64_t id = Submit(JobOfSize(
      400,
      WorkloadN(399) + R"(specialize { name: "s" values { int_value: 1 } values { int_value: 2 } }
      search { strategy: 'brute_force' })"));
  {
    const ScriptedAgent agent(*server, "card", ValleyAtN, 1, 1, {.most_trials = 10});
    Await(id, [](const v1::JobStatus& job) { return job.trials().measured() == 10; });
    Finish(id);
  }
  const std::int64_t leader = *Configs(id).rbegin();
  const ScriptedAgent agent(*server, "card", [](const Question& q) {
    return q.in_final || q.x == 0 ? ValleyAtN(q) : kWrong;
  });
  const v1::JobStatus job = Await(id);
  EXPECT_THAT(Winners(job), ElementsAre(leader, 0));
  EXPECT_LE(job.trials().measured(), 12);
}

}  // namespace
}  // namespace tunefleet::server
