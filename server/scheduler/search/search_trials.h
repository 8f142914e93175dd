#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/scheduler/search/leaderboard.h"
#include "server/scheduler/search/reuse.h"
#include "server/store/leases.h"

namespace tunefleet::server {

// What has been placed in a search since it was last asked. It has to be stored before the next
// step.
struct Proposals {
  std::vector<WorkItem> items;
  std::vector<PlacedTrial> reused;
  std::optional<Values> baseline;  // If it has just been settled.
  bool saves_status = false;       // There is more to store than `items`.
};

// A config has been placed in a search, or has its result.
struct TrialEvent {
  struct Result {
    std::optional<double> cost;
    std::optional<double> second_cost;
    std::optional<MeasuredConfig::Effort> effort;
    bool is_free = false;  // It costs no budget.
  };

  Point point;
  std::optional<Result> result{};
};

// The configs that one search has tried and is trying. It finds the baseline, one candidate at a
// time, and takes from the stored trials what it can. It does no I/O.
class SearchTrials {
 public:
  // The arguments must outlive it.
  SearchTrials(const SearchContext& context, const Space& space, Leaderboard& leaderboard);

  // To continue another's search: give its baseline's trials, if it has one, then each config that
  // is finished, in order, and those that are pending.
  void RestoreBaseline(const TrialSet& trials);
  void RestoreFinished(std::int64_t ordinal, const TrialSet& trials, bool reused);
  void RestorePending(std::int64_t ordinal, const Values& config);

  // `earlier_baselines` are what searches of this problem chose by default, latest first.
  void Offer(ReusableTrials reusable, std::vector<Values> earlier_baselines);

  [[nodiscard]] bool SeeksBaseline() const;

  // The strategy's configs wait their turn until there is a baseline, and are candidates for it
  // after those that the search has of its own.
  void Propose(const Point& point);
  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }
  // Places a candidate or a waiting config. False if none can be placed now.
  bool PlaceNext(bool may_choose_candidate);

  // The configs with stored trials that it should take before any new one, best first. Empty except
  // at the first call after the baseline is settled. It places those that cost no budget itself.
  [[nodiscard]] std::vector<Point> TakeBestReusable();

  // Its result is there at once if it is stored, and otherwise it is pending.
  void Place(const Point& point);
  // `trials` is incomplete if the config's lease was withdrawn.
  void Finish(std::int64_t ordinal, const TrialSet& trials);

  // It is to take no more configs.
  void Stop() { is_stopped_ = true; }
  // That, or it has met an obstacle.
  [[nodiscard]] bool HasStopped() const { return is_stopped_ || FindObstacle(); }
  [[nodiscard]] bool IsOutOfPatience() const;
  // Why the search cannot go on, if so.
  [[nodiscard]] std::optional<std::string> FindObstacle() const;

  [[nodiscard]] Proposals TakeProposals() { return std::exchange(proposals_, {}); }
  [[nodiscard]] std::vector<TrialEvent> TakeEvents() { return std::exchange(events_, {}); }

  [[nodiscard]] const std::map<std::int64_t, Point>& pending() const { return pending_; }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  [[nodiscard]] std::int64_t budget_left() const { return budget_ - (placed_ - free_); }
  [[nodiscard]] std::int64_t placed() const { return placed_; }
  // Whether it tries its whole space.
  [[nodiscard]] bool is_exhaustive() const { return is_exhaustive_; }

 private:
  [[nodiscard]] std::optional<Point> NextForBaseline();
  [[nodiscard]] std::optional<Point> FindEarlierBaseline() const;
  [[nodiscard]] bool IsFree(const MeasuredConfig& measured) const;
  void Record(const TrialSet& trials, bool reused);

  const SearchContext& context_;
  const Space& space_;
  Leaderboard& leaderboard_;
  std::int64_t budget_;
  bool is_exhaustive_;

  ReusableTrials reusable_;
  std::vector<Values> earlier_baselines_;
  std::optional<TrialKeys> baseline_keys_;
  std::set<Point> tried_for_baseline_;
  std::uint64_t next_rank_ = 0;
  std::deque<Point> waiting_;  // Proposed while it had no baseline.
  bool has_been_proposed_to_ = false;
  std::optional<std::string> baseline_failure_;
  bool may_place_reusable_ = false;

  std::int64_t placed_ = 0;
  std::int64_t free_ = 0;
  bool is_stopped_ = false;
  std::map<std::int64_t, Point> pending_;  // By ordinal.
  Proposals proposals_;
  std::vector<TrialEvent> events_;
};

}  // namespace tunefleet::server
