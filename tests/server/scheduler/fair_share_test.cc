#include "server/scheduler/dispatch/fair_share.h"

#include <gtest/gtest.h>

#include <deque>

#include "tests/server/scheduler/scheduler_fixture.h"

namespace tunefleet::server {
namespace {

// One device with four slots. A job's leases take `seconds[job]` each.
struct SharedDevice {
  void Add(const std::string& submitter, double lease_seconds, int priority = 0) {
    claims.push_back(
        {.job_id = std::ssize(claims), .submitter = submitter, .priority = priority, .waiting = 1});
    seconds.push_back(lease_seconds);
  }

  // The share of the time that each job gets.
  std::vector<double> Run(double duration) {
    std::vector<double> shares(claims.size());
    for (double now = 0; now < duration; held.pop_front()) {
      while (held.size() < 4)
        held.push_back(FairShare::Lineup(share, claims).Pick().value().second);
      const std::int64_t job = held.front().claim.job_id;
      share.Settle(held.front(), FairShare::Seconds(seconds[job]));
      now += seconds[job];
      shares[job] += seconds[job] / duration;
    }
    return shares;
  }

  FairShare share;
  std::vector<Claim> claims;
  std::vector<double> seconds;
  std::deque<FairShare::Advance> held;
};

TEST(FairShareTest, SubmittersGetEqualTimeHoweverManyJobsAndHoweverLongTheirTrials) {
  SharedDevice device;
  device.Add("few", 0.05);
  for (int n = 1; n <= 10; ++n) device.Add("many", n);
  const std::vector<double> shares = device.Run(5000);
  EXPECT_NEAR(shares[0], 0.5, 0.02);
  for (int n = 1; n <= 10; ++n) EXPECT_NEAR(shares[n], 0.05, 0.01) << n;
}

TEST(FairShareTest, NobodyOwesOrSavesTimeFromWhenTheyWereAloneOrAway) {
  SharedDevice device;
  device.Add("early", 1);
  device.Add("late", 1);
  for (const int away : {1, 0}) {
    device.claims[away].waiting = 0;
    EXPECT_GT(device.Run(1000)[1 - away], 0.99);
    device.claims[away].waiting = 1;
    EXPECT_NEAR(device.Run(100)[away], 0.5, 0.05);
  }
}

TEST(FairShareTest, AHigherPriorityTakesAll) {
  SharedDevice device;
  device.Add("a", 1, std::numeric_limits<int>::min());
  device.Add("b", 1, 1);
  device.Add("c", 1, 1);
  const std::vector<double> shares = device.Run(100);
  EXPECT_EQ(shares[0], 0);
  EXPECT_NEAR(shares[1], 0.5, 0.05);
}

TEST_F(SchedulerTest, ASmallJobEndsWhileAnothersManyHugeOnesHaveHardlyBegun) {
  const auto submit = [&](const std::string& submitter, std::int64_t size, std::int64_t n) {
    v1::SubmitJobRequest request;
    *request.mutable_job() = JobOfSize(size, WorkloadN(n) + "search { strategy: 'brute_force' }");
    request.set_submitter(submitter);
    return SubmitJob(*database, server->server_id(), request).id();
  };
  std::atomic<int> small_trials = 0;
  std::atomic<int> huge_trials_meanwhile = 0;
  const ScriptedAgent agent(*server, "card", [&](const Question& q) {
    if (q.n == 0 && !q.in_final) ++small_trials;
    if (q.n != 0 && small_trials > 1 && small_trials < 20) ++huge_trials_meanwhile;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return Valley(q);
  });
  for (int n = 1; n <= 20; ++n) submit("many", 2000, n);
  EXPECT_EQ(WinnerOf(Await(submit("few", 20, 0))), 17);
  // An equal share is 18. Taking turns by job, or in order of queueing, it would be 360.
  EXPECT_LT(huge_trials_meanwhile, 180);
}

}  // namespace
}  // namespace tunefleet::server
