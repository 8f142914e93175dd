#pragma once

#include <cstdint>
#include <string>

#include "client/tunectl/best_query.h"
#include "client/tunectl/context.h"
#include "client/tunectl/export_format.h"

// The half of `tunectl export` that writes a job's trials.
namespace tunefleet::client {

// The file's contents, for the job's targets and workloads that `which` covers. Throws Error if
// they have no trials, or are several and the format holds one.
[[nodiscard]] std::string ExportedTrials(std::int64_t job_id, ExportFormat format,
                                         const BestQuery& which, Context& context);

}  // namespace tunefleet::client
