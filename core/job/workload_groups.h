#pragma once

#include <vector>

#include "core/job/plan.h"
#include "core/space/space.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// Crosses the job's workloads with `specialize`, whose first name varies slowest, and groups them
// into searches. A repeated workload counts once, with its weights added. Throws Error.
[[nodiscard]] std::vector<WorkloadGroup> GroupWorkloads(const v1::Job& job,
                                                        const std::vector<Parameter>& specialize);

}  // namespace tunefleet
