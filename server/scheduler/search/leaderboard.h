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

  // Returns its cost. Unless it `tries_patience`, it is not counted as a failure to improve.
  std::optional<double> Add(const TrialSet& trials, bool tries_patience);

  // The config failed after all.
  void Remove(const Values& config);

  [[nodiscard]] bool has_baseline() const { return scorer_.has_value(); }
  [[nodiscard]] const Scorer& scorer() const { return scorer_.value(); }
  [[nodiscard]] const RankedConfig* leader() const {
    return top_.empty() ? nullptr : &top_.front();
  }
  // Null unless it is the baseline or among the leading ones.
  [[nodiscard]] const RankedConfig* Find(const Values& config) const;

  // Those that deserve a place in the final, best first, leaving out `barred`.
  [[nodiscard]] std::vector<const RankedConfig*> Leaders(const std::vector<Values>& barred) const;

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

  const SearchContext& context_;
  std::optional<Scorer> scorer_;
  RankedConfig baseline_;
  std::vector<std::string> baseline_cards_;
  std::vector<RankedConfig> top_;  // Best first.
  std::map<std::string, RankedConfig> best_by_card_;

  std::int64_t configs_ = 0;
  std::int64_t ran_ = 0;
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
