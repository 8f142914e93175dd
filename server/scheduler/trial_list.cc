#include "server/scheduler/trial_list.h"

#include <map>

#include "core/job/plan.h"
#include "core/wire/values.h"
#include "server/store/jobs.h"
#include "server/store/problems.h"
#include "server/store/trials.h"

namespace tunefleet::server {

v1::ListTrialsResponse ListJobTrials(Database& database, const v1::ListTrialsRequest& request) {
  v1::Job job;
  v1::ListTrialsResponse page;
  std::map<std::pair<std::string, std::string>, Values> limits;
  database.Transact([&](Transaction& tx) {
    job = ReadJob(tx, request.job_id());
    page = ListTrials(tx, request);
    for (const v1::Target& target : ReadTargetsOfJob(tx, request.job_id())) {
      limits[{target.device(), target.toolkit()}] = FromProto(target.limits());
    }
  });
  if (job.metrics().empty()) return page;

  const Plan plan(std::move(job));
  for (v1::Trial& trial : *page.mutable_trials()) {
    v1::Measurement& measurement = *trial.mutable_measurement();
    for (const auto& [name, value] :
         plan.Metrics(measurement, FromProto(trial.config()), FromProto(trial.workload()),
                      limits[{trial.device(), trial.toolkit()}])) {
      (*measurement.mutable_metrics())[name] = value;
    }
  }
  return page;
}

}  // namespace tunefleet::server
