#include "server/scheduler/admission/admission.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

using ::testing::ElementsAre;

// Jobs on one target, numbered from 1.
struct Applicants {
  void Add(int count, Admission::Request request, std::int64_t demand = 1000) {
    for (int n = 0; n < count; ++n) {
      request.job_id = ++latest;
      Admission::Ticket& ticket = tickets.try_emplace(latest, admission, request).first->second;
      if (ticket.Update(slots, demand)) ticket.Update(slots, demand);
    }
  }

  std::int64_t slots = 4;
  std::int64_t latest = 0;
  std::vector<std::int64_t> admitted;
  Admission admission{[this](std::int64_t id) { admitted.push_back(id); }};
  std::map<std::int64_t, Admission::Ticket> tickets;
};

TEST(AdmissionTest, ADeviceGetsTwoJobsAtATimeInOrderOfAge) {
  Applicants jobs;
  jobs.Add(100, {.trials = 200});
  EXPECT_THAT(jobs.admitted, ElementsAre(1, 2));
  jobs.tickets.erase(3);
  jobs.tickets.erase(2);
  EXPECT_THAT(jobs.admitted, ElementsAre(1, 2, 4));
}

TEST(AdmissionTest, NobodyWaitsBehindOthersLargerJobsOrLowerPriorities) {
  Applicants jobs;
  jobs.Add(100, {.trials = 200});
  jobs.Add(10, {.submitter = "other", .trials = 200});
  jobs.Add(10, {.trials = 20});
  jobs.Add(10, {.priority = 1, .trials = 200});
  jobs.Add(10, {.submitter = "third", .trials = 1});
  EXPECT_THAT(jobs.admitted, ElementsAre(1, 2, 101, 111, 121, 122));
}

TEST(AdmissionTest, ALateSubmitterGetsInEnoughToUseHalfOfAFleet) {
  Applicants jobs;
  jobs.slots = 1000;
  jobs.Add(100, {.trials = 200}, 50);
  EXPECT_EQ(jobs.admitted.size(), 40);
  jobs.Add(100, {.submitter = "late", .trials = 200}, 50);
  EXPECT_EQ(jobs.admitted.size(), 60);
}

TEST(AdmissionTest, ManySubmittersCannotOpenWithoutBoundButStartedJobsGoOn) {
  Applicants jobs;
  for (int n = 0; n < 100; ++n) jobs.Add(1, {.submitter = std::to_string(n), .trials = 200});
  EXPECT_EQ(jobs.admitted.size(), 32);
  EXPECT_TRUE(Admission::Ticket(jobs.admission, {.started = true}).Update(4, 4));
}

TEST(AdmissionTest, JobsWithoutDevicesWaitAndHoldUpNoOthers) {
  Applicants jobs;
  jobs.slots = 0;
  jobs.Add(3, {.needs = {"allow:command"}});
  jobs.slots = 4;
  jobs.Add(1, {});
  EXPECT_THAT(jobs.admitted, ElementsAre(4));
}

TEST_F(SchedulerTest, AFolderOfJobsRunsAFewAtATimeAndTheAgentHearsOfEachEnd) {
  std::vector<std::int64_t> ids;
  for (int n = 1; n <= 24; ++n) ids.push_back(Submit(JobOfSize(6, WorkloadN(n))));
  std::set<std::int64_t> under_way;
  std::size_t most = 0;
  const ScriptedAgent agent(*server, "card", [&](const Question& q) {
    q.in_final ? under_way.erase(q.n) : under_way.insert(q.n).second;
    most = std::max(most, under_way.size());
    return Valley(q);
  });
  for (const std::int64_t id : ids) EXPECT_EQ(WinnerOf(Await(id)), 5);
  EXPECT_LE(most, 2);
  Await(ids.back(), [&](const v1::JobStatus&) { return agent.jobs_open() == 0; });
}

TEST_F(SchedulerTest, ASmallJobEndsWhileManyHugeOnesHaveHardlyBegun) {
  const ScriptedAgent agent(*server, "card", [&](const Question& q) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return Valley(q);
  });
  std::vector<std::int64_t> huge;
  for (int n = 1; n <= 6; ++n) {
    huge.push_back(Submit(JobOfSize(3000, WorkloadN(n) + "search { strategy: 'brute_force' }")));
    Await(huge.front(), &v1::JobStatus::has_start_time);  // Jobs that come together may overtake.
  }
  for (const std::int64_t id :
       {Submit(JobOfSize(18), "other"), Submit(JobOfSize(4, WorkloadN(0)))}) {
    EXPECT_EQ(Await(id).state(), v1::JOB_STATE_SUCCEEDED);
  }
  EXPECT_FALSE(Await(huge.front(), &v1::JobStatus::has_start_time).has_finish_time());
  const v1::JobStatus last =
      Await(huge.back(), [](const v1::JobStatus& job) { return !job.waiting_for().empty(); });
  EXPECT_EQ(last.state(), v1::JOB_STATE_QUEUED);
  EXPECT_THAT(last.waiting_for(), ::testing::HasSubstr("other jobs are ahead"));
}

TEST_F(SchedulerTest, JobsThatOnlyOneNodeCanRunDoNotKeepOthersFromTheRest) {
  const auto slowly = [](const Question& q) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return Valley(q);
  };
  const auto submit = [&](std::int64_t n) {
    return Submit(JobOfSize(5000, WorkloadN(n) + "search { strategy: 'brute_force' }"));
  };
  const auto is_under_way = [](const v1::JobStatus& job) { return job.trials().measured() > 1; };
  const ScriptedAgent fit(*server, "fit", slowly, 1, 4);
  const std::int64_t first = submit(1);
  Await(first, is_under_way);
  Await(submit(2), is_under_way);
  const auto lacks_library = [](const Question& q, const Values&, v1::Measurement& measurement) {
    if (q.n == 3) return;
    measurement.set_status(v1::TRIAL_STATUS_COMPILE_ERROR);
    measurement.set_node_fault(v1::NODE_FAULT_UNFIT);
  };
  const ScriptedAgent unfit(*server, "unfit", slowly, 1, 16, {.amend = lacks_library});
  Await(submit(3), is_under_way);
  EXPECT_FALSE(Await(first, is_under_way).has_finish_time());
}

TEST_F(SchedulerTest, TheCountOfFinalsOutlivesItsServer) {
  // The first final has a gap, so it is held again; the second may have one.
  const auto has_gap = [](const Question& q) {
    return q.in_final && q.x == 1 ? -double{v1::TRIAL_STATUS_BAD_TIMING} : Valley(q);
  };
  const std::int64_t id = Submit(JobOfSize(3));
  std::optional<ScriptedAgent> agent;
  agent.emplace(*server, "card", has_gap, 1, 1, AgentExtras{.most_finals = 1});
  Await(id, [&](const v1::JobStatus&) { return agent->finals() == 2; });
  agent.reset();
  server = nullptr;
  server = StartServer();
  agent.emplace(*server, "card", has_gap);
  EXPECT_EQ(WinnerOf(Await(id)), 2);
  EXPECT_EQ(agent->finals(), 1);
}

}  // namespace
}  // namespace tunefleet::server
