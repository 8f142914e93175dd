#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/search/scorer.h"
#include "server/scheduler/search/start_failures.h"
#include "server/store/trials.h"

namespace tunefleet::server {

// Recorded for a config whose only fault is to write elements that the baseline leaves alone.
inline constexpr const char* kOverwrittenMetric = "overwritten_elements";

// One config's trials, one for each of the search's workloads.
using TrialSet = std::vector<StoredTrial>;

[[nodiscard]] MeasuredConfig ToMeasuredConfig(const TrialSet& trials);

// "x=1 ended as crashed: ...", for a config that failed.
[[nodiscard]] std::string DescribeFailure(const MeasuredConfig& measured);

// The message for a baseline that nobody named. `evidence` ends in words such as "disagree with".
[[nodiscard]] std::string DoubtBaseline(const Values& baseline, const std::string& evidence);

struct RankedConfig {
  MeasuredConfig measured;  // With its times as they would be on the baseline's card.
  std::vector<std::int64_t> trial_ids;
  Estimate cost;
  Estimate second_cost{};  // If the job has two objectives.
};

// Where a search stands: its leading configs and some counts, in bounded space.
class Leaderboard {
 public:
  // `context` must outlive it.
  explicit Leaderboard(const SearchContext& context) : context_(context) {}

  // Comes before any config that ran is added, and does not add it.
  void SetBaseline(const TrialSet& trials);
  void TakeBaselineOf(const Leaderboard& other);

  // The config's cost, if it has one. Needs the baseline.
  [[nodiscard]] std::optional<Estimate> CostOf(const TrialSet& trials) const;
  // Likewise under the job's second objective. Nothing if there is none.
  [[nodiscard]] std::optional<double> SecondCostOf(const TrialSet& trials) const;

  // Returns its cost. Unless it `tries_patience`, it is not counted as a failure to improve.
  std::optional<double> Add(const TrialSet& trials, bool tries_patience);

  // The config failed after all.
  void Remove(const Values& config);
  // The config broke a requirement, in its trial or in a final, and so cannot win.
  void Disqualify(const Values& config, const WorkloadBreach& breach);

  [[nodiscard]] bool has_baseline() const { return scorer_.has_value(); }
  [[nodiscard]] const Scorer& scorer() const { return scorer_.value(); }
  [[nodiscard]] const RankedConfig* leader() const {
    return top_.empty() ? nullptr : &top_.front();
  }
  // Null unless it is the baseline or among the leading ones.
  [[nodiscard]] const RankedConfig* Find(const Values& config) const;

  // Those that deserve a place in the final, best first, leaving out `barred`.
  [[nodiscard]] std::vector<const RankedConfig*> Leaders(const std::vector<Values>& barred) const;
  // With two objectives: likewise for the second, and the Pareto front, by its first cost.
  [[nodiscard]] std::vector<const RankedConfig*> SecondLeaders(
      const std::vector<Values>& barred) const;
  [[nodiscard]] std::vector<const RankedConfig*> Front(const std::vector<Values>& barred) const;

  // The first few thousand that were disqualified, by their configs as JSON.
  [[nodiscard]] const std::map<std::string, WorkloadBreach>& breaches() const { return breaches_; }
  // That no config meets the requirements, and how near the nearest came. Empty if none broke one.
  [[nodiscard]] std::string DescribeBreaches() const;

  [[nodiscard]] std::int64_t configs() const { return configs_; }
  [[nodiscard]] std::int64_t configs_without_gain() const { return without_gain_; }
  [[nodiscard]] const StartFailures& start_failures() const { return start_failures_; }
  // Why it is pointless to go on, if the latest configs have all failed for one cause.
  [[nodiscard]] std::optional<std::string> FindBreakdown() const;
  // Why no config should win, if the outputs that they were held to are in doubt.
  [[nodiscard]] std::optional<std::string> FindDoubtAboutBaseline() const;
  // What the user should know about a winner's verification. Mostly empty.
  [[nodiscard]] std::string FindCaveat() const;
  [[nodiscard]] std::string DescribeLackOfLeaders() const;

  // The same for the same trials, in any order.
  [[nodiscard]] std::string Fingerprint() const;

 private:
  [[nodiscard]] MeasuredConfig OnBaselineCard(const TrialSet& trials) const;
  void CountFailure(const MeasuredConfig& measured);
  void Rank(RankedConfig ranked, const std::string& card);
  // True if it is on the front.
  bool AddTradeOff(const RankedConfig& ranked);
  [[nodiscard]] std::vector<const RankedConfig*> TradeOffs(const std::vector<Values>& barred) const;

  const SearchContext& context_;
  std::optional<Scorer> scorer_;
  RankedConfig baseline_;
  std::vector<std::string> baseline_cards_;
  std::vector<RankedConfig> top_;  // Best first.
  std::map<std::string, RankedConfig> best_by_card_;
  // With two objectives: the front, and those that would be next on it, by their first cost.
  std::vector<RankedConfig> trade_offs_;
  std::map<std::string, WorkloadBreach> breaches_;
  std::optional<Breach> nearest_breach_;  // Its text starts with the config.

  std::int64_t configs_ = 0;
  std::int64_t ran_ = 0;
  std::int64_t unrecorded_ = 0;  // Those that ran, and lack what a requirement reads.
  std::int64_t valued_ = 0;      // Those that have a value for the first objective.
  std::int64_t wrong_ = 0;
  std::int64_t disagreeing_ = 0;
  std::int64_t without_gain_ = 0;
  std::int64_t blameless_in_a_row_ = 0;
  std::int64_t alike_in_a_row_ = 0;
  StartFailures start_failures_;
  std::uint64_t id_mix_ = 0;
  std::optional<Values> fuller_than_baseline_;
  std::string first_failure_;
  std::string last_failure_;
  std::string last_message_;
  v1::TrialStatus last_status_{};
};

}  // namespace tunefleet::server
