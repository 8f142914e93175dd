#include "server/scheduler/search/breaches.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/wire/values.h"
#include "server/scheduler/search/stored_bests.h"
#include "server/store/faults.h"

namespace tunefleet::server {

void RecordBreaches(Transaction& tx, const SearchContext& context, const Leaderboard& leaderboard) {
  std::vector<Fault> faults;
  for (const auto& [config, breach] : leaderboard.breaches()) {
    if (!breach.unrecorded.empty()) continue;
    faults.push_back({.config = ValuesFromJsonText(config),
                      .workload = context.group.workloads[breach.workload],
                      .status = v1::TRIAL_STATUS_OK,
                      .message = breach.text});
  }
  if (faults.empty()) return;
  RecordFaults(tx, context.fence.job_id, context.target_id, faults);
  for (const auto& stored :
       {std::optional(ReadStoredBests(tx, context)), ReadSecondBests(tx, context)}) {
    if (!stored || stored->series.job_id() != context.fence.job_id) continue;
    for (const WorkloadBests& bests : stored->workload_bests) {
      if (!bests.current.best) continue;
      const v1::Best& best = *bests.current.best;
      const auto fault = std::ranges::find(faults, FromProto(best.config()), &Fault::config);
      if (fault == faults.end()) continue;
      WithdrawBest(tx, best, fmt::format("in job {}, it {}", context.fence.job_id, fault->message));
    }
  }
}

}  // namespace tunefleet::server
