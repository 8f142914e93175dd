#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/search/joint_strategy.h"
#include "server/scheduler/clock.h"
#include "server/scheduler/search/search_trials.h"

namespace tunefleet::server {

// Chooses the configs of the searches that share a strategy: first their baselines, then the best
// that are stored, and then the strategy's. It does no I/O.
class ConfigChooser {
 public:
  // One of `members` for each of `searches`, which must outlive it.
  ConfigChooser(const Plan& plan, const JobTerms& terms, std::vector<SearchTrials*> searches,
                std::vector<JointMember> members);

  // Proposes until `slots` are provided for, the budgets are used, or `until` has come. Returns
  // false in the last case.
  bool Propose(std::int64_t slots, const Clock& clock, Instant until);

  // How many of `slots` it can keep busy.
  [[nodiscard]] std::int64_t Demand(std::int64_t slots) const;
  // It has nothing to propose, unless a pending trial changes that.
  [[nodiscard]] bool Exhausted() const;

 private:
  [[nodiscard]] std::int64_t Window(std::int64_t slots) const;
  [[nodiscard]] std::int64_t CountPendingConfigs() const;
  [[nodiscard]] std::int64_t CountTrialsLeft(std::int64_t at_most) const;
  [[nodiscard]] bool HasConfigsLeft(std::int64_t of) const;
  // False if `until` has come first.
  bool PlaceCandidatesAndWaiting(const Clock& clock, Instant until);
  [[nodiscard]] bool AwaitsBaselines() const;
  void PlaceBestReusable();
  void TellStrategy();

  Plan plan_;
  bool is_adaptive_;
  bool is_repeat_;
  bool is_finishing_;
  std::vector<SearchTrials*> searches_;
  std::unique_ptr<JointStrategy> strategy_;
  // Under a max_configs: the configs that count against it, each with its trials that do.
  std::map<Point, int> configs_;
  bool has_asked_in_vain_ = false;
};

}  // namespace tunefleet::server
