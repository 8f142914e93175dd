#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/search/joint_strategy.h"
#include "server/scheduler/search/final_round.h"
#include "server/scheduler/search/search_trials.h"
#include "server/store/searches.h"

namespace tunefleet::server {

// One search, from its start, or from where another server left it, to its end. A JointSearch
// drives it. All that it knows is also in the database: after any exception, drop it and make a new
// one. The calls that take a transaction may be repeated. Not thread-safe.
class SearchRun {
 public:
  // `context` lacks only its problems. `database` must outlive it.
  SearchRun(Database& database, SearchContext context);
  SearchRun(const SearchRun&) = delete;
  SearchRun& operator=(const SearchRun&) = delete;

  // Opening it takes these two. The first returns how long ago it started.
  std::chrono::nanoseconds Start(Transaction& tx);
  void Restore();

  // For its strategy, once. Only if it has_space().
  [[nodiscard]] JointMember TakeMember();

  // Has the agents asked whether they still have the inputs of the stored trials, if those had any.
  void CheckInputs(Transaction& tx);
  // Once they have answered, reads the trials that it may reuse.
  void ReadReusable(Transaction& tx, const std::vector<std::string>& drivers);

  // `outstanding` are its ordinals in the queue, in order. Returns the trials that have left it,
  // for Finish.
  [[nodiscard]] std::map<std::int64_t, TrialSet> ReadFinished(
      Transaction& tx, const std::vector<std::int64_t>& outstanding);
  void Finish(const std::map<std::int64_t, TrialSet>& finished);

  // What has been placed. The caller queues its items, and passes it to Store.
  [[nodiscard]] Proposals TakeProposals();
  void Store(Transaction& tx, const Proposals& proposals) const;

  void SetDeadline(std::chrono::system_clock::time_point deadline);

  // Calls `visit` with each config's trials as they are stored now.
  void VisitTrials(const std::function<void(std::int64_t, const TrialSet&, bool reused)>& visit);

  // Why it can have no winner, if so.
  [[nodiscard]] std::optional<std::string> FindLackOfWinner() const;
  // From now on only the configs with these ordinals can win.
  void Confine(const std::vector<std::int64_t>& ordinals,
               const std::vector<v1::CoverScore>& scores);
  void OpenFinal(std::chrono::nanoseconds search_time);
  // These two are for a final that has been held. The first only stores who failed in it, if any.
  bool OverturnFailures();
  void CloseFinal();
  void Fail(const std::string& message);

  [[nodiscard]] bool is_searching() const { return status_.state() == v1::SEARCH_STATE_SEARCHING; }
  [[nodiscard]] bool is_in_final() const { return status_.state() == v1::SEARCH_STATE_FINAL; }
  [[nodiscard]] bool awaits_final() const { return is_in_final() && final_is_queued_; }
  [[nodiscard]] bool awaits_input_check() const { return input_check_is_queued_; }
  [[nodiscard]] bool has_space() const { return space_ != nullptr; }
  [[nodiscard]] SearchTrials& trials() { return trials_.value(); }
  [[nodiscard]] const Leaderboard& leaderboard() const { return leaderboard_; }
  [[nodiscard]] const SearchContext& context() const { return context_; }
  [[nodiscard]] const v1::SearchStatus& status() const { return status_; }
  [[nodiscard]] std::chrono::system_clock::time_point start_time() const {
    return started_.start_time;
  }

 private:
  [[nodiscard]] FinalRound Final() {
    return {database_, context_, *space_, cover_board_ ? *cover_board_ : leaderboard_};
  }

  Database& database_;
  SearchContext context_;
  std::shared_ptr<const Space> space_;
  std::string space_fault_;
  StartedSearch started_;
  std::vector<Prior> priors_;
  v1::SearchStatus status_;
  bool is_changed_ = false;  // Since it was stored.
  bool final_is_queued_ = false;
  bool input_check_is_queued_ = false;

  Leaderboard leaderboard_{context_};
  std::optional<Leaderboard> cover_board_;  // Of the configs that it is confined to.
  std::optional<SearchTrials> trials_;
};

// The trials that a search of `space` makes at most, as TrialCounts.planned.
[[nodiscard]] std::int64_t PlannedTrials(const Plan& plan, const WorkloadGroup& group,
                                         const Space& space);

}  // namespace tunefleet::server
