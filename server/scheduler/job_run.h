#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "server/scheduler/admission/admission.h"
#include "server/scheduler/search/joint_search.h"
#include "server/scheduler/targets/fleet_view.h"

namespace tunefleet::server {

// Plans one job: finds the targets that it waits for, asks to be admitted on each, keeps as many of
// its searches open there as the devices can work on, and ends it. It is small until then. After
// any exception, drop it and make a new one. Not thread-safe.
class JobRun {
 public:
  // The references must outlive it.
  JobRun(Database& database, const Clock& clock, Admission& admission, const JobFence& fence);

  // Does what can be done now. Returns when to call it again unless there is news before: of its
  // leases, its admission, its twin or the fleet. Throws kCancelled if it is no longer ours.
  [[nodiscard]] Instant Step(const FleetView& fleet);

  // The same job, submitted earlier, whose trials it waits for.
  [[nodiscard]] std::optional<std::int64_t> twin() const { return twin_; }

 private:
  struct TargetSearches {
    std::list<SearchHead> unopened;  // After a takeover, also those that have ended.
    std::list<JointSearch> open;
    std::optional<Admission::Ticket> ticket;
    std::int64_t unfit_slots = 0;
  };

  [[nodiscard]] const Plan& LoadPlan();
  void TakeSearches(const std::vector<SearchHead>& searches);
  void FindAwaitedTargets(const FleetView& fleet);
  [[nodiscard]] bool WaitsForTwin();
  void Collect();
  [[nodiscard]] Instant Advance(std::int64_t target_id, TargetSearches& searches,
                                const Capacity& capacity);
  void OpenNextSearches(std::int64_t target_id, TargetSearches& searches);
  [[nodiscard]] bool HasOpenSearches() const;
  [[nodiscard]] std::string FindHoldUp(const FleetView& fleet) const;
  void SayWaitingFor(const std::string& cause);

  Database& database_;
  const Clock& clock_;
  Admission& admission_;
  JobFence fence_;
  std::optional<Plan> plan_;  // Dropped while no search is open.
  Capabilities needs_;
  JobTerms terms_;
  std::map<std::int64_t, TargetSearches> targets_;  // By id.
  bool may_have_twin_ = false;
  std::optional<std::int64_t> twin_;
  Instant next_collect_;
  Instant last_with_agents_ = clock_.Now();
};

}  // namespace tunefleet::server
