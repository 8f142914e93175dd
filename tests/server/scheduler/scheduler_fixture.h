#pragma once

#include <gtest/gtest.h>

#include "server/scheduler/intake.h"
#include "server/scheduler/trial_list.h"
#include "server/store/bests.h"
#include "server/store/job_status.h"
#include "tests/server/scheduler/scripted_agent.h"
#include "tests/server/test_database.h"

namespace tunefleet::server {

inline constexpr double kWrong = -v1::TRIAL_STATUS_WRONG_RESULT;
inline constexpr double kCompileError = -v1::TRIAL_STATUS_COMPILE_ERROR;
inline constexpr double kMachineError = -v1::TRIAL_STATUS_MACHINE_ERROR;

inline double Valley(const Question& q) { return 1 + std::abs(static_cast<double>(q.x) - 17) / 10; }

inline std::int64_t WinnerOf(const v1::JobStatus& job, int search = 0) {
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED) << job.message();
  const auto& results = job.searches(search).results();
  return results.empty() ? -1 : results[0].config().at("x").int_value();
}

inline std::pair<std::int64_t, std::int64_t> MeasuredAndReused(const v1::JobStatus& job) {
  return {job.trials().measured(), job.trials().reused()};
}

class TestClock final : public Clock {
 public:
  [[nodiscard]] Instant Now() const override { return Clock::Now() + ahead_.load(); }
  void Skip(std::chrono::seconds time) { ahead_ = ahead_.load() + time; }

 private:
  std::atomic<std::chrono::seconds> ahead_{};
};

class SchedulerTest : public ::testing::Test {
 protected:
  std::unique_ptr<Scheduler> StartServer() {
    return std::make_unique<Scheduler>(*database, clock, std::to_string(servers++),
                                       std::chrono::hours(1), 2);
  }

  std::int64_t Submit(const v1::Job& job, const std::string& submitter = "") {
    v1::SubmitJobRequest request;
    request.set_submitter(submitter);
    *request.mutable_job() = job;
    request.set_queue(true);
    return SubmitJob(*database, server->server_id(), request).id();
  }

  v1::JobStatus Await(std::int64_t id, const std::function<bool(const v1::JobStatus&)>& holds =
                                           &v1::JobStatus::has_finish_time) {
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(200);;) {
      auto job = database->Transact([&](Transaction& tx) { return ReadJobStatus(tx, id); });
      if (holds(job)) return job;
      if (std::chrono::steady_clock::now() > end) throw std::runtime_error(job.DebugString());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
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

  // Nothing if no best is served for the job's kernel and its first workload.
  std::optional<v1::Best> Served(const v1::JobStatus& job) {
    v1::ListBestRevisionsRequest request;
    request.set_kernel_hash(job.kernel_hash());
    const auto history =
        database->Transact([&](Transaction& tx) { return ListBestRevisions(tx, request); });
    if (history.entries().empty() || !history.entries(0).revision().has_best()) return std::nullopt;
    return history.entries(0).revision().best();
  }

  std::unique_ptr<Database> database = NewDatabase();
  TestClock clock;
  int servers = 0;
  std::unique_ptr<Scheduler> server = StartServer();
};

}  // namespace tunefleet::server
