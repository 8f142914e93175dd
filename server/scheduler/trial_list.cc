#include "server/scheduler/trial_list.h"

#include <map>
#include <optional>

#include "core/job/plan.h"
#include "core/wire/values.h"
#include "server/store/finals.h"
#include "server/store/jobs.h"
#include "server/store/problems.h"
#include "server/store/trials.h"

namespace tunefleet::server {
namespace {

// Jobs share trials and finals, so a job's own metrics are not stored with them, nor which of its
// requirements they break. That becomes the message of a measurement that is ok.
class JobMetrics {
 public:
  // Throws kNotFound.
  JobMetrics(Transaction& tx, std::int64_t job_id) : job_(ReadJob(tx, job_id)) {
    if (job_.metrics().empty() && job_.require().empty()) return;
    for (const v1::Target& target : ReadTargetsOfJob(tx, job_id)) {
      limits_[{target.device(), target.toolkit()}] = FromProto(target.limits());
    }
  }

  // `place` has the device and the toolkit.
  void AddTo(v1::Measurement& measurement, const ValueMap& config, const ValueMap& workload,
             const auto& place) {
    if (job_.metrics().empty() && job_.require().empty()) return;
    if (!plan_) plan_.emplace(job_);
    const Values& limits = limits_[{place.device(), place.toolkit()}];
    if (const std::optional<Breach> breach =
            plan_->FindBreach(measurement, FromProto(config), FromProto(workload), limits)) {
      measurement.set_message(std::string(kCannotWin) + breach->text);
    }
    for (const auto& [name, value] :
         plan_->Metrics(measurement, FromProto(config), FromProto(workload), limits)) {
      (*measurement.mutable_metrics())[name] = value;
    }
  }

 private:
  v1::Job job_;
  std::optional<Plan> plan_;  // Made outside the transaction.
  std::map<std::pair<std::string, std::string>, Values> limits_;
};

}  // namespace

v1::ListTrialsResponse ListJobTrials(Database& database, const v1::ListTrialsRequest& request) {
  std::optional<JobMetrics> metrics;
  v1::ListTrialsResponse page = database.Transact([&](Transaction& tx) {
    metrics.emplace(tx, request.job_id());
    return ListTrials(tx, request);
  });
  for (v1::Trial& trial : *page.mutable_trials()) {
    metrics->AddTo(*trial.mutable_measurement(), trial.config(), trial.workload(), trial);
  }
  return page;
}

v1::ListFinalsResponse ListJobFinals(Database& database, const v1::ListFinalsRequest& request) {
  std::optional<JobMetrics> metrics;
  v1::ListFinalsResponse page = database.Transact([&](Transaction& tx) {
    metrics.emplace(tx, request.job_id());
    return ListFinals(tx, request);
  });
  for (v1::Final& listed : *page.mutable_finals()) {
    for (v1::Final::Contender& entry : *listed.mutable_contenders()) {
      for (int w = 0; w < entry.measurements_size() && w < listed.workloads_size(); ++w) {
        metrics->AddTo(*entry.mutable_measurements(w), entry.config(), listed.workloads(w).values(),
                       listed);
      }
    }
  }
  return page;
}

}  // namespace tunefleet::server
