#pragma once

#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// As TuningService.DeleteJob. What stays of a job is the history of its bests, their revokes, the
// faults that it found, and the trials and finals that other jobs show as their own. No later
// search reuses those or is guided by them.
[[nodiscard]] v1::DeleteJobResponse DeleteJob(Transaction& tx, const v1::DeleteJobRequest& request);

}  // namespace tunefleet::server
