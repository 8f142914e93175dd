#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/search/explorer.h"
#include "server/scheduler/search/final_round.h"
#include "server/store/searches.h"

namespace tunefleet::server {

// One search, from its start, or from where another server left it, to its end. All that it knows
// is also in the database: after any exception, drop it and make a new one. Not thread-safe.
class SearchRun {
 public:
  using Clock = std::chrono::steady_clock;

  // It fills in setting.problem_ids. `database` must outlive it.
  SearchRun(Database& database, SearchSetting setting);

  // Takes in what has been reported. `outstanding` are its ordinals in the queue, as read after the
  // last call of Advance; `with_agents` says whether any of them is given out.
  void Collect(const std::vector<std::int64_t>& outstanding, bool with_agents);

  // Keeps `slots` on devices with `drivers` busy, or goes on to the final or the end. Returns when
  // it has to be called again at the latest, if nothing is reported.
  Clock::time_point Advance(std::int64_t slots, const std::vector<std::string>& drivers);

  [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
  [[nodiscard]] bool ended() const;
  [[nodiscard]] const SearchSetting& setting() const { return setting_; }

 private:
  void Prepare(const StartedSearch& started);
  void Restore(const std::optional<Values>& baseline);
  void FinishPending(const std::vector<std::int64_t>& ordinals);
  void PostponeDeadline(Clock::duration by);
  // False while the agents are being asked whether they still have those trials' inputs.
  [[nodiscard]] bool OfferStoredTrials(const std::vector<std::string>& drivers);
  void StoreProposals();
  void WithdrawPending();
  void EndSearching();
  void Fail(const std::string& message);

  Database& database_;
  SearchSetting setting_;
  v1::SearchStatus status_;
  bool status_changed_ = true;
  Clock::time_point start_time_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point last_collect_ = Clock::now();
  std::vector<std::string> drivers_;
  bool final_is_queued_ = false;
  bool input_check_is_queued_ = false;
  bool has_checked_inputs_ = false;  // For the trials that are yet to be offered.

  Standings standings_{setting_};
  std::shared_ptr<const Space> space_;
  std::unique_ptr<Explorer> explorer_;
  std::unique_ptr<FinalRound> final_round_;
};

// The trials that a search of `space` makes at most, as TrialCounts.planned.
[[nodiscard]] std::int64_t PlannedTrials(const Plan& plan, const WorkloadGroup& group,
                                         const Space& space);

}  // namespace tunefleet::server
