#pragma once

#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// As TuningService.ListTrials. Jobs share trials, so a job's own metrics are computed here.
[[nodiscard]] v1::ListTrialsResponse ListJobTrials(Database& database,
                                                   const v1::ListTrialsRequest& request);

// As TuningService.ListFinals, likewise.
[[nodiscard]] v1::ListFinalsResponse ListJobFinals(Database& database,
                                                   const v1::ListFinalsRequest& request);

}  // namespace tunefleet::server
