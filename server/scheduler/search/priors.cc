#include "server/scheduler/search/priors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "server/scheduler/search/scorer.h"
#include "server/store/imports.h"
#include "server/store/problems.h"
#include "server/store/trials.h"

namespace tunefleet::server {
namespace {

// Fewer configs than this say nothing about which are better.
constexpr std::size_t kFewestPriorTrials = 2;
constexpr std::size_t kMostProblemsRead = 4 * kMaxPriors;

// A problem with trials or hints of our own has no search_ids.
using PriorSource = ImportedSource;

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
double Remoteness(const SearchContext& context, const RelatedProblem& problem) {
  const v1::Target& target = context.target;
  double remoteness = WorkloadGap(context.group.workloads.front(), problem.workload);
  if (problem.toolkit != target.toolkit()) remoteness += 0.5;
  if (problem.device != target.device()) remoteness += 1;
  if (problem.architecture != target.architecture()) remoteness += 2;
  if (problem.kernel_hash != context.plan.kernel_hash()) remoteness += 1;
  return remoteness;
}

std::optional<double> PriorCost(const SearchContext& context, const StoredTrial& trial,
                                const Values& config, bool by_time) {
  const v1::Measurement& measurement = trial.measurement;
  if (measurement.status() != v1::TRIAL_STATUS_OK) return std::nullopt;
  if (by_time && measurement.time_ms() == 0) return std::nullopt;  // An import with only a score.
  if (by_time) return measurement.time_ms();
  const auto value = context.plan.ObjectiveAt(measurement.time_ms(), measurement, config,
                                              context.group.workloads.front(), context.limits);
  if (!value) return std::nullopt;
  return CostOfObjective(*value, context.plan.objective().maximize());
}

// Empty unless it tells some configs apart.
Prior ToPrior(const SearchContext& context, const std::vector<StoredTrial>& trials, bool by_time) {
  Prior prior;
  std::set<std::string_view> seen;
  bool has_cost = false;
  for (const StoredTrial& trial : trials) {
    if (!seen.insert(trial.config).second) continue;
    Values config = ValuesFromJsonText(trial.config);
    const std::optional<double> cost = PriorCost(context, trial, config, by_time);
    has_cost = has_cost || cost.has_value();
    prior.trials.push_back({.config = std::move(config), .cost = cost});
  }
  return has_cost && prior.trials.size() >= kFewestPriorTrials ? prior : Prior();
}

std::string DescribeSource(const SearchContext& context, const PriorSource& source,
                           std::size_t count) {
  const RelatedProblem& problem = source.problem;
  const bool is_imported = !source.search_ids.empty();
  const bool is_earlier = !is_imported && problem.kernel_hash != context.plan.kernel_hash();
  const char* const measured = problem.has_trials ? "trials" : "times reported by applications";
  return fmt::format("{} {}{} on {} with {}{}{}", count, is_imported ? "imported trials" : measured,
                     is_earlier ? " of an earlier version" : "", problem.device, problem.toolkit,
                     problem.workload.empty() ? "" : " for ", ToText(problem.workload));
}

// The nearest first.
std::vector<PriorSource> FindSources(Transaction& tx, const SearchContext& context,
                                     std::chrono::system_clock::time_point time) {
  const Plan& plan = context.plan;
  std::vector<PriorSource> sources;
  for (RelatedProblem& problem : FindRelatedProblems(tx, plan.kernel_hash(), plan.name())) {
    sources.push_back({.problem = std::move(problem), .search_ids = {}});
  }
  for (PriorSource& source : FindImportedSources(
           tx, plan.kernel_hash(), KernelNames(plan.name(), plan.job()), plan.job(), time)) {
    // Other tuners give a device's bare name, which ours begin with, and no architecture.
    if (context.target.device().starts_with(source.problem.device)) {
      source.problem.architecture = context.target.architecture();
    }
    sources.push_back(std::move(source));
  }
  std::ranges::stable_sort(
      sources, {}, [&](const PriorSource& each) { return Remoteness(context, each.problem); });
  sources.resize(std::min(sources.size(), kMostProblemsRead));
  return sources;
}

bool SharesAParameter(const Prior& prior, const v1::Job& job) {
  return !prior.trials.empty() && std::ranges::any_of(job.parameters(), [&](const auto& parameter) {
    return prior.trials.front().config.contains(parameter.name());
  });
}

}  // namespace

WarmStart FindWarmStart(Transaction& tx, const SearchContext& context,
                        std::chrono::system_clock::time_point time) {
  const bool by_time = context.plan.RanksByTime(context.group.workloads.front(), context.limits);
  WarmStart warm;
  for (const PriorSource& source : FindSources(tx, context, time)) {
    if (warm.priors.size() == kMaxPriors) break;
    const RelatedProblem& problem = source.problem;
    const bool is_own = std::ranges::count(context.problem_ids, problem.id) > 0;
    // Whoever asks to measure afresh doubts the trials of this very problem.
    if (is_own && problem.has_trials && context.terms.remeasure) continue;
    Prior prior = ToPrior(context,
                          source.search_ids.empty()
                              ? ReadTellingTrials(tx, problem.id, time, !problem.has_trials)
                              : ReadImportedTrials(tx, source),
                          by_time);
    if (!SharesAParameter(prior, context.plan.job())) continue;
    warm.sources.push_back(DescribeSource(context, source, prior.trials.size()));
    warm.priors.push_back(std::move(prior));
  }
  return warm;
}

}  // namespace tunefleet::server
