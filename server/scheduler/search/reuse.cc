#include "server/scheduler/search/reuse.h"

#include <limits>
#include <optional>
#include <unordered_set>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kTrialsInAPage = 1000;

// A time is compared through the baseline's, and outputs may have been compared with its outputs.
bool DependsOnBaseline(const StoredTrial& trial) {
  const v1::Measurement& measurement = trial.measurement;
  return measurement.status() == v1::TRIAL_STATUS_OK ||
         (measurement.disagrees() && trial.baseline_key != trial.setup_key);
}

}  // namespace

TrialKeys::TrialKeys(const SearchContext& context, const Values& config, const TrialKeys* baseline)
    : config(ToJsonText(config)) {
  for (const Values& workload : context.group.workloads) {
    setups.push_back(context.plan.SetupKey(config, workload, context.limits));
  }
  baselines = baseline != nullptr ? baseline->setups : setups;
}

ReusableTrials::ReusableTrials(Transaction& tx, const SearchContext& context, const Space& space,
                               const std::vector<std::string>& drivers,
                               const std::set<std::string>& unchanged_inputs) {
  std::unordered_set<std::string> seen;
  for (const std::int64_t problem_id : context.problem_ids) {
    auto& by_setup = trials_.emplace_back();
    for (std::int64_t before_id = std::numeric_limits<std::int64_t>::max();;) {
      std::vector<StoredTrial> page =
          ReadReusableTrials(tx, problem_id, drivers, before_id, kTrialsInAPage);
      for (StoredTrial& trial : page) {
        before_id = trial.id;
        if (!unchanged_inputs.contains(trial.inputs)) continue;
        if (!seen.contains(trial.config)) {
          std::optional<Point> point = space.PointOf(ValuesFromJsonText(trial.config));
          if (!point) continue;
          seen.insert(trial.config);
          points_.push_back(*std::move(point));
        }
        by_setup[trial.setup_key].push_back(std::move(trial));
      }
      if (page.size() < kTrialsInAPage) break;
    }
  }
}

const StoredTrial* ReusableTrials::Find(const TrialKeys& keys, std::size_t workload) const {
  if (trials_.empty()) return nullptr;
  const auto same_setup = trials_[workload].find(keys.setups[workload]);
  if (same_setup == trials_[workload].end()) return nullptr;
  for (const StoredTrial& trial : same_setup->second) {
    if (trial.baseline_key == keys.baselines[workload] || !DependsOnBaseline(trial)) return &trial;
  }
  return nullptr;
}

std::vector<StoredTrial> ReusableTrials::FindAll(const TrialKeys& keys) const {
  std::vector<StoredTrial> trials;
  for (std::size_t workload = 0; workload < keys.setups.size(); ++workload) {
    const StoredTrial* trial = Find(keys, workload);
    if (trial == nullptr) return {};
    trials.push_back(*trial);
  }
  return trials;
}

}  // namespace tunefleet::server
