#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/search/search_run.h"
#include "server/scheduler/targets/fleet_view.h"

namespace tunefleet::server {

// Plans one job: finds the targets that it waits for, keeps as many of its searches open as the
// fleet can work on, and ends it. After any exception, drop it and make a new one. Not thread-safe.
class JobRun {
 public:
  using Clock = std::chrono::steady_clock;

  // `database` must outlive it.
  JobRun(Database& database, const Tenure& tenure);

  // Does what can be done now. Returns when to call it again at the latest if there is no news, or
  // nothing once the job has ended. Throws kCancelled if the job is no longer ours to plan.
  [[nodiscard]] std::optional<Clock::time_point> Step(const FleetView& fleet);

 private:
  void Collect();
  void FindAwaitedTargets(const FleetView& fleet);
  [[nodiscard]] bool WaitsForTwin();
  // Opens at most one, and says whether it did.
  bool OpenNextSearch(const FleetView& fleet);
  [[nodiscard]] std::string FindHoldUp(const FleetView& fleet);
  void SayWaitingFor(const std::string& cause);

  Database& database_;
  Tenure tenure_;
  Plan plan_;
  Capabilities needs_;
  JobTerms terms_;
  std::list<SearchHead> unopened_;
  std::list<SearchRun> open_;
  bool may_have_twin_ = false;
  Clock::time_point next_collect_;
  Clock::time_point last_with_agents_ = Clock::now();
};

}  // namespace tunefleet::server
