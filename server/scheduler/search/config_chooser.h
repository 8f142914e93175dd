#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/search/strategy.h"
#include "server/scheduler/clock.h"
#include "server/scheduler/search/leaderboard.h"
#include "server/scheduler/search/reuse.h"
#include "server/store/leases.h"

namespace tunefleet::server {

// What an ConfigChooser has decided since it was last asked. It has to be stored before the next
// step.
struct Proposals {
  std::vector<WorkItem> items;
  std::vector<PlacedTrial> reused;
  std::optional<Values> baseline;  // If it has just been settled.

  [[nodiscard]] bool empty() const { return items.empty() && reused.empty() && !baseline; }
};

// Chooses a search's configs: first, one at a time, candidates for the baseline, and then the
// strategy's. It takes from the stored trials what it can. It does no I/O.
class ConfigChooser {
 public:
  // `context` and `leaderboard` must outlive it.
  ConfigChooser(const SearchContext& context, std::shared_ptr<const Space> space,
                Leaderboard& leaderboard, std::vector<Prior> priors);

  // To continue another's search: give its baseline's trials, if it has one, then each config that
  // is finished, in order, and those that are pending.
  void RestoreBaseline(const TrialSet& trials);
  void RestoreFinished(std::int64_t ordinal, const TrialSet& trials, bool reused);
  void RestorePending(std::int64_t ordinal, const Values& config);

  // `earlier_baselines` are what searches of this problem chose by default, latest first.
  void Offer(ReusableTrials reusable, std::vector<Values> earlier_baselines);

  // Proposes until `slots` are provided for, the budget is used, or `until` has come. Returns false
  // in the last case.
  bool Propose(std::int64_t slots, const Clock& clock, Instant until);

  // `trials` is incomplete if the config's lease was withdrawn.
  void Finish(std::int64_t ordinal, const TrialSet& trials);

  [[nodiscard]] Proposals TakeProposals() { return std::exchange(proposals_, {}); }

  [[nodiscard]] const std::set<std::int64_t>& pending() const { return pending_; }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  // How many of `slots` it can keep busy.
  [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
  // It will propose no more.
  [[nodiscard]] bool Exhausted() const;
  // Why the search cannot go on, if so.
  [[nodiscard]] std::optional<std::string> FindObstacle() const;

 private:
  [[nodiscard]] std::int64_t Window(std::int64_t slots) const;
  [[nodiscard]] std::optional<Point> NextForBaseline();
  [[nodiscard]] std::optional<Point> FindEarlierBaseline() const;
  void Place(const Point& point);
  void Record(const TrialSet& trials, bool reused);
  void PlaceBestReusable();

  const SearchContext& context_;
  std::shared_ptr<const Space> space_;
  Leaderboard& leaderboard_;
  std::int64_t budget_;
  bool exhaustive_;
  bool adaptive_;  // Its choices depend on the results so far.
  std::unique_ptr<Strategy> strategy_;

  ReusableTrials reusable_;
  std::vector<Values> earlier_baselines_;
  std::optional<TrialKeys> baseline_keys_;
  std::set<Point> tried_for_baseline_;
  std::uint64_t next_rank_ = 0;
  std::optional<std::string> baseline_failure_;
  bool may_place_reusable_ = false;

  std::int64_t proposed_ = 0;
  bool space_used_up_ = false;
  std::set<std::int64_t> pending_;
  Proposals proposals_;
};

// Whether a search that uses `plan`'s strategy on a space of this size would use a warm start.
[[nodiscard]] bool WantsWarmStart(const Plan& plan, std::uint64_t space_size);

}  // namespace tunefleet::server
