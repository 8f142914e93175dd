#include "server/scheduler/search/errands.h"

#include <limits>
#include <numeric>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kFullInputCheckBytes = 2 << 20;

v1::Lease EmptyLease(const SearchSetting& setting) {
  v1::Lease lease;
  lease.set_job_id(setting.tenure.job_id);
  lease.set_job_digest(setting.terms.digest);
  lease.set_search_id(setting.search_id);
  return lease;
}

v1::Lease StartLease(const SearchSetting& setting, const Standings& standings,
                     const std::vector<std::size_t>& workloads) {
  v1::Lease lease = EmptyLease(setting);
  for (const std::size_t w : workloads) {
    *lease.add_workloads()->mutable_values() = ToProto(setting.group.workloads[w]);
  }
  if (!standings.has_baseline()) return lease;
  const Showing& baseline = standings.scorer().baseline();
  *lease.mutable_baseline()->mutable_config()->mutable_values() = ToProto(baseline.config);
  for (const std::size_t w : workloads) {
    lease.mutable_baseline()->add_time_ms(baseline.measurements[w].time_ms());
  }
  return lease;
}

}  // namespace

Errand MakeTrialErrand(const SearchSetting& setting, const Standings& standings,
                       std::int64_t ordinal, const Values& config, const TrialKeys& keys,
                       const std::vector<std::size_t>& workloads) {
  Errand errand{.lease = StartLease(setting, standings, workloads), .ordinal = ordinal};
  v1::TrialWork& work = *errand.lease.mutable_trial();
  *work.mutable_config()->mutable_values() = ToProto(config);
  const Standing* leader = standings.leader();
  for (const std::size_t w : workloads) {
    if (leader != nullptr && standings.scorer().ranks_by_time()) {
      work.add_leader_ms(leader->showing.measurements[w].time_ms());
    }
    errand.workload_indices.push_back(static_cast<std::int64_t>(w));
    errand.problem_ids.push_back(setting.problem_ids[w]);
    errand.setup_keys.push_back(keys.setups[w]);
    errand.baseline_keys.push_back(keys.baselines[w]);
  }
  return errand;
}

Errand MakeFinalErrand(const SearchSetting& setting, const Standings& standings,
                       std::int64_t final_id, const v1::FinalWork& work) {
  std::vector<std::size_t> all(setting.workload_count());
  std::iota(all.begin(), all.end(), 0);
  Errand errand{.lease = StartLease(setting, standings, all), .final_id = final_id};
  *errand.lease.mutable_final() = work;
  errand.problem_ids = setting.problem_ids;
  return errand;
}

void QueueInputChecks(Transaction& tx, const SearchSetting& setting,
                      std::vector<v1::NodeInputs> inputs) {
  std::vector<Errand> errands;
  std::size_t bytes = kFullInputCheckBytes;
  for (v1::NodeInputs& each : inputs) {
    if (bytes >= kFullInputCheckBytes) {
      errands.push_back({.lease = EmptyLease(setting), .ordinal = kInputCheckOrdinal});
      bytes = 0;
    }
    bytes += each.ByteSizeLong();
    *errands.back().lease.mutable_input_check()->add_inputs() = std::move(each);
  }
  QueueErrands(tx, errands, setting.target_id, setting.needs,
               std::numeric_limits<std::int32_t>::max());
}

void Queue(Transaction& tx, const SearchSetting& setting, const std::vector<Errand>& errands) {
  QueueErrands(tx, errands, setting.target_id, setting.needs, setting.terms.priority);
}

}  // namespace tunefleet::server
