#include "server/scheduler/search/priors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "server/scheduler/search/scorer.h"
#include "server/store/problems.h"
#include "server/store/trials.h"

namespace tunefleet::server {
namespace {

// Fewer configs than this say nothing about which are better.
constexpr std::size_t kFewestPriorTrials = 2;
constexpr std::size_t kMostProblemsRead = 4 * kMaxPriors;

// In factors of e, with another string or a missing value counting as a large one.
double WorkloadGap(const Values& ours, const Values& theirs) {
  constexpr double kUnlike = 3;
  double gap = 0;
  for (const auto& [name, value] : ours) {
    const auto other = theirs.find(name);
    if (other != theirs.end() && other->second == value) continue;
    const double a = AsNumber(value).value_or(0);
    const double b = other == theirs.end() ? 0 : AsNumber(other->second).value_or(0);
    gap += a > 0 && b > 0 ? std::abs(std::log(a / b)) : kUnlike;
  }
  return gap;
}

// On the scale of WorkloadGap. The weights only decide which problems are read; how much each
// prior is trusted, the strategy learns from its own trials.
double Remoteness(const SearchSetting& setting, const RelatedProblem& problem) {
  const v1::Target& target = setting.target;
  double remoteness = WorkloadGap(setting.group.workloads.front(), problem.workload);
  if (problem.toolkit != target.toolkit()) remoteness += 0.5;
  if (problem.device != target.device()) remoteness += 1;
  if (problem.architecture != target.architecture()) remoteness += 2;
  if (problem.kernel_hash != setting.plan.kernel_hash()) remoteness += 1;
  return remoteness;
}

std::optional<double> PriorCost(const SearchSetting& setting, const StoredTrial& trial,
                                const Values& config, bool by_time) {
  const v1::Measurement& measurement = trial.measurement;
  if (measurement.status() != v1::TRIAL_STATUS_OK) return std::nullopt;
  if (by_time) return measurement.time_ms();
  const auto value = setting.plan.ObjectiveAt(measurement.time_ms(), measurement, config,
                                              setting.group.workloads.front(), setting.limits);
  if (!value) return std::nullopt;
  return CostOfObjective(*value, setting.plan.objective().maximize());
}

// Empty unless it tells some configs apart.
Prior ToPrior(const SearchSetting& setting, const std::vector<StoredTrial>& trials, bool by_time) {
  Prior prior;
  std::set<std::string_view> seen;
  bool has_cost = false;
  for (const StoredTrial& trial : trials) {
    if (!seen.insert(trial.config).second) continue;
    Values config = ValuesFromJsonText(trial.config);
    const std::optional<double> cost = PriorCost(setting, trial, config, by_time);
    has_cost = has_cost || cost.has_value();
    prior.trials.push_back({.config = std::move(config), .cost = cost});
  }
  return has_cost && prior.trials.size() >= kFewestPriorTrials ? prior : Prior();
}

std::string DescribeSource(const SearchSetting& setting, const RelatedProblem& problem,
                           std::size_t count) {
  return fmt::format(
      "{} {}{} on {} with {}{}{}", count,
      problem.has_trials ? "trials" : "times reported by applications",
      problem.kernel_hash == setting.plan.kernel_hash() ? "" : " of an earlier version",
      problem.device, problem.toolkit, problem.workload.empty() ? "" : " for ",
      ToText(problem.workload));
}

}  // namespace

WarmStart FindWarmStart(Transaction& tx, const SearchSetting& setting,
                        std::chrono::system_clock::time_point time) {
  std::vector<RelatedProblem> problems =
      FindRelatedProblems(tx, setting.plan.kernel_hash(), setting.plan.name());
  std::ranges::stable_sort(problems, {},
                           [&](const RelatedProblem& each) { return Remoteness(setting, each); });
  problems.resize(std::min(problems.size(), kMostProblemsRead));

  const bool by_time = setting.plan.RanksByTime(setting.group.workloads.front(), setting.limits);
  WarmStart warm;
  for (const RelatedProblem& problem : problems) {
    if (warm.priors.size() == kMaxPriors) break;
    const bool is_own = std::ranges::count(setting.problem_ids, problem.id) > 0;
    // Whoever asks to measure afresh doubts the trials of this very problem.
    if (is_own && problem.has_trials && setting.terms.remeasure) continue;
    Prior prior =
        ToPrior(setting, ReadTellingTrials(tx, problem.id, time, !problem.has_trials), by_time);
    if (prior.trials.empty()) continue;
    warm.sources.push_back(DescribeSource(setting, problem, prior.trials.size()));
    warm.priors.push_back(std::move(prior));
  }
  return warm;
}

}  // namespace tunefleet::server
