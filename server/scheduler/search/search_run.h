#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/clock.h"
#include "server/scheduler/search/config_chooser.h"
#include "server/scheduler/search/final_round.h"
#include "server/store/searches.h"

namespace tunefleet::server {

// One search, from its start, or from where another server left it, to its end. All that it knows
// is also in the database: after any exception, drop it and make a new one. Not thread-safe.
class SearchRun {
 public:
  // It fills in the rest of `context`. The references must outlive it.
  SearchRun(Database& database, const Clock& clock, SearchContext context);

  // Takes in what has been reported. `outstanding` are its ordinals in the queue, as read after the
  // last call of Advance; `with_agents` says whether any of them is given out.
  void Collect(const std::vector<std::int64_t>& outstanding, bool with_agents);

  // Keeps `slots` on devices with `drivers` busy, or goes on to the final or the end. Returns when
  // it has to be called again at the latest, if nothing is reported.
  Instant Advance(std::int64_t slots, const std::vector<std::string>& drivers);

  [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
  [[nodiscard]] bool ended() const;
  [[nodiscard]] const SearchContext& context() const { return context_; }

 private:
  void Prepare(const StartedSearch& started);
  void Restore(const std::optional<Values>& baseline);
  void FinishPending(const std::vector<std::int64_t>& ordinals);
  void PostponeDeadline(Instant::duration by);
  // False while the agents are being asked whether they still have those trials' inputs.
  [[nodiscard]] bool OfferStoredTrials(const std::vector<std::string>& drivers);
  void StoreProposals();
  void WithdrawPending();
  void EndSearching();
  void Fail(const std::string& message);

  Database& database_;
  const Clock& clock_;
  SearchContext context_;
  v1::SearchStatus status_;
  bool status_changed_ = true;
  Instant start_time_;
  Instant deadline_ = Instant::max();
  Instant last_collect_ = clock_.Now();
  std::vector<std::string> drivers_;
  bool final_is_queued_ = false;
  bool input_check_is_queued_ = false;
  bool has_checked_inputs_ = false;  // For the trials that are yet to be offered.

  Leaderboard leaderboard_{context_};
  std::shared_ptr<const Space> space_;
  std::unique_ptr<ConfigChooser> chooser_;
  std::unique_ptr<FinalRound> final_round_;
};

// The trials that a search of `space` makes at most, as TrialCounts.planned.
[[nodiscard]] std::int64_t PlannedTrials(const Plan& plan, const WorkloadGroup& group,
                                         const Space& space);

}  // namespace tunefleet::server
