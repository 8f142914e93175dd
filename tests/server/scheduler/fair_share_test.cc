#include "server/scheduler/dispatch/fair_share.h"

#include <gtest/gtest.h>

#include <deque>

namespace tunefleet::server {
namespace {

// One device with four slots. A job's leases take `seconds[job]` each.
struct SharedDevice {
  void Add(const std::string& submitter, double lease_seconds, int priority = 0) {
    jobs.push_back(
        {.job_id = std::ssize(jobs), .submitter = submitter, .priority = priority, .waiting = 1});
    seconds.push_back(lease_seconds);
  }

  // The share of the time that each job gets.
  std::vector<double> Run(double duration) {
    std::vector<double> shares(jobs.size());
    for (double now = 0; now < duration; held.pop_front()) {
      while (held.size() < 4) Grant();
      const std::int64_t job = held.front().job.job_id;
      share.Settle(held.front(), FairShare::Seconds(seconds[job]));
      now += seconds[job];
      shares[job] += seconds[job] / duration;
    }
    return shares;
  }

  void Grant() {
    FairShare::Draft draft(share, jobs, 1);
    std::optional<FairShare::Draft::Pick> pick = draft.Continue(current_job);
    if (!pick) pick = draft.Next();
    share.Book(held.emplace_back(pick.value().charge), {});
    if (std::exchange(current_job, pick->charge.job.job_id) != pick->charge.job.job_id) ++changes;
  }

  std::int64_t current_job = -1;
  int changes = 0;
  FairShare share;
  std::vector<WaitingJob> jobs;
  std::vector<double> seconds;
  std::deque<FairShare::Charge> held;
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
    device.jobs[away].waiting = 0;
    EXPECT_GT(device.Run(1000)[1 - away], 0.99);
    device.jobs[away].waiting = 1;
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

TEST(FairShareTest, ADeviceStaysWithAJobForASliceOfTime) {
  for (const std::string other : {"a", "b"}) {
    SharedDevice device;
    device.Add("a", 0.01);
    device.Add(other, 0.01);
    EXPECT_NEAR(device.Run(100)[0], 0.5, 0.02);
    EXPECT_GT(device.changes, 50);
    EXPECT_LT(device.changes, 200);  // Of 10,000 leases.
  }
}

TEST(FairShareTest, ADraftThatIsThrownAwayChargesNobody) {
  SharedDevice device;
  device.Add("a", 1);
  device.Add("b", 1);
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_EQ(FairShare::Draft(device.share, device.jobs, 1).Next().value().index, 0);
  }
}

}  // namespace
}  // namespace tunefleet::server
