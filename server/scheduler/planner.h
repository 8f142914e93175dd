#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/scheduler/targets/fleet_view.h"
#include "server/store/jobs.h"

namespace tunefleet::server {

class JobRun;

// Keeps this server alive in the database, takes over the jobs that no living server plans, and
// steps each when it has news, on a few threads, so that a slow strategy holds up no other job.
// Thread-safe.
class Planner {
 public:
  // `database` must outlive it.
  Planner(Database& database, std::string server_id, int threads);
  // Hands its jobs to the other servers.
  ~Planner();

  void Hear(const News& news);

 private:
  using Clock = std::chrono::steady_clock;
  struct Job;

  void KeepRoster(const std::stop_token& stop);
  void TakeRoster(FleetView fleet, const std::vector<Tenure>& tenures, bool had_news);
  void Work(const std::stop_token& stop);
  [[nodiscard]] std::shared_ptr<Job> FindNextDue() const;
  [[nodiscard]] Clock::time_point StepJob(Job& job, const FleetView& fleet);
  void BlameJob(Job& job, const std::string& cause);

  Database& database_;
  const std::string server_id_;

  std::mutex mutex_;
  std::condition_variable_any roster_news_;
  std::condition_variable_any job_due_;
  bool has_roster_news_ = false;
  std::uint64_t changes_ = 0;  // Of when jobs are due.
  std::shared_ptr<const FleetView> fleet_;
  std::map<std::int64_t, std::shared_ptr<Job>> jobs_;

  std::vector<std::jthread> threads_;
};

}  // namespace tunefleet::server
