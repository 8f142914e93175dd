#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "server/scheduler/admission/admission.h"
#include "server/scheduler/clock.h"
#include "server/scheduler/targets/fleet_view.h"
#include "server/store/jobs.h"

namespace tunefleet::server {

// Keeps this server alive in the database, takes over the jobs that no living server plans, and
// steps each when it has news, on a few threads, so that a slow strategy holds up no other job.
// A job that waits costs no work. Thread-safe.
class Planner {
 public:
  // `database` and `clock` must outlive it.
  Planner(Database& database, const Clock& clock, std::string server_id, int threads);
  // Hands its jobs to the other servers.
  ~Planner();

  void Hear(const News& news);

 private:
  struct Job;
  // A job leaves its place in the admission when it dies, which it must not do under the mutex.
  using Jobs = std::map<std::int64_t, std::shared_ptr<Job>>;

  void FollowDatabase(const std::stop_token& stop);
  void ReadAll();
  void AddJobs(const std::vector<JobFence>& fences) REQUIRES(mutex_);
  void RemoveJob(std::int64_t id, Jobs& removed) REQUIRES(mutex_);
  // The job is stepped by then, or once the step that it is in has ended.
  void Schedule(std::int64_t id, Instant due) REQUIRES(mutex_);

  void Work(const std::stop_token& stop);
  [[nodiscard]] std::shared_ptr<Job> AwaitDueJob(const std::stop_token& stop) REQUIRES(mutex_);
  [[nodiscard]] Instant StepJob(Job& job, const FleetView& fleet, const std::stop_token& stop);
  void BlameJob(Job& job, const std::string& cause);

  Database& database_;
  const Clock& clock_;
  const std::string server_id_;
  Admission admission_;

  Mutex mutex_;
  std::condition_variable_any news_came_;
  std::condition_variable_any due_changed_;
  bool fleet_changed_ GUARDED_BY(mutex_) = true;
  std::vector<std::int64_t> submitted_ GUARDED_BY(mutex_);
  std::shared_ptr<const FleetView> fleet_ GUARDED_BY(mutex_);
  Jobs jobs_ GUARDED_BY(mutex_);
  std::set<std::pair<Instant, std::int64_t>> due_ GUARDED_BY(mutex_);  // Those not in a step.
  std::map<std::int64_t, std::set<std::int64_t>> waiting_for_twin_ GUARDED_BY(mutex_);

  std::vector<std::jthread> threads_;
};

}  // namespace tunefleet::server
