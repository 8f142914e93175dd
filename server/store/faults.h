#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/best.pb.h"
#include "tunefleet/v1/trial.pb.h"

// Where configs have failed through their own fault, and the bests that this costs. The database
// itself records those of trials.
namespace tunefleet::server {

struct Fault {
  Values config;
  Values workload;
  v1::TrialStatus status = v1::TRIAL_STATUS_UNSPECIFIED;  // OK if it broke a requirement.
  std::string message;
  bool disagrees = false;  // As in Measurement.
};

// For messages: "tile=8 for n=512 on DEVICE with TOOLKIT".
[[nodiscard]] std::string DescribeBest(const v1::Best& best);

void RecordFaults(Transaction& tx, std::int64_t job_id, std::int64_t target_id,
                  const std::vector<Fault>& faults);

// The job has seen the config pass on these workloads. That outweighs the faults that were found
// there with a weaker check, or with one as good by the same owner or a later one. Any check
// outweighs those of a job that was deleted.
void ClearFaults(Transaction& tx, std::int64_t job_id, std::int64_t target_id, const Values& config,
                 const std::vector<Values>& workloads);

// An earlier job of the same problem that found the config wrong there, and that this job does not
// outweigh.
[[nodiscard]] std::optional<std::int64_t> FindRefutation(Transaction& tx, std::int64_t job_id,
                                                         std::int64_t target_id,
                                                         const Values& config,
                                                         const Values& workload);

// Withdraws the bests of the search's problem that it has found wrong or seen crash, and notes that
// in its job. The first is for its trials, the second for its final. Call them once the search has
// its last state.
void WithdrawFailedBests(Transaction& tx, std::int64_t search_id);
void WithdrawFailedBests(Transaction& tx, std::int64_t search_id, const std::vector<Fault>& faults);

// For a job that has ended: the same for the searches that it leaves unfinished, and for the bests
// of its series that the rules no longer allow.
void ReviewBests(Transaction& tx, std::int64_t job_id);

}  // namespace tunefleet::server
