#include "client/compare/sides.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "client/connection/tuning_client.h"
#include "core/base/error.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

// From a Measurement or a Best.
template <typename Timed>
void SetMeasures(SideResult& result, const Timed& timed, const v1::Objective& objective) {
  result.time_ms = {
      .median = timed.time_ms(), .low = timed.time_low_ms(), .high = timed.time_high_ms()};
  if (!objective.metric().empty()) result.objective = objective.metric();
  result.maximize = objective.maximize();
  if (result.objective == "time_ms") {
    result.objective_value = timed.time_ms();
  } else if (timed.metrics().contains(result.objective)) {
    result.objective_value = timed.metrics().at(result.objective);
  }
}

std::string ProfileOf(const v1::Job& job) {
  if (!job.profile().empty()) return job.profile();
  return job.objective().metric().empty() ? "time_ms" : job.objective().metric();
}

}  // namespace

std::vector<SideResult> ResultsOfJob(TuningClient& client, std::int64_t id) {
  v1::GetJobResponse response;
  try {
    response = client.GetJob(id);
  } catch (const Error& error) {
    // CI must be able to tell a slip in its script from a slowdown.
    if (error.code() == Error::Code::kNotFound) throw BadInput(error.what());
    throw;
  }
  const v1::JobStatus& job = response.status();
  if (job.imported()) {
    throw BadInput(
        fmt::format("job {} is an import, which has no final to compare; `tunectl report` shows it "
                    "beside others",
                    id));
  }
  if (!HasEnded(job)) {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("job {0} has not ended; `tunectl watch {0}` waits for it", id));
  }
  std::vector<SideResult> results;
  for (const v1::SearchStatus& search : job.searches()) {
    for (int w = 0; w < search.workloads_size(); ++w) {
      SideResult& result = results.emplace_back();
      result.device = search.device();
      result.toolkit = search.toolkit();
      result.workload = FromProto(search.workloads(w).values());
      result.profile = ProfileOf(response.job());
      result.kernel_hash = job.kernel_hash();
      result.job_id = id;
      result.repeated = search.trials().measured() == 0;
      if (w < search.results_size()) {
        result.config = FromProto(search.results(w).config());
        SetMeasures(result, search.results(w).measurement(), response.job().objective());
      } else {
        result.message = search.message().empty() ? ToWord(search.state()) : search.message();
      }
    }
  }
  return results;
}

std::vector<SideResult> ResultsOfBests(TuningClient& client, const std::vector<v1::Best>& bests) {
  std::map<std::int64_t, v1::Objective> objectives;
  std::vector<SideResult> results;
  for (const v1::Best& best : bests) {
    if (!objectives.contains(best.job_id())) {
      objectives[best.job_id()] = client.GetJob(best.job_id()).job().objective();
    }
    SideResult& result = results.emplace_back();
    result.device = best.target().device();
    result.toolkit = best.target().toolkit();
    result.workload = FromProto(best.workload());
    result.profile = best.profile();
    result.kernel_hash = best.kernel_hash();
    result.job_id = best.job_id();
    result.config = FromProto(best.config());
    SetMeasures(result, best, objectives[best.job_id()]);
  }
  std::ranges::sort(results, {}, [](const SideResult& each) {
    return std::tie(each.device, each.toolkit, each.profile, each.workload);
  });
  return results;
}

}  // namespace tunefleet::client
