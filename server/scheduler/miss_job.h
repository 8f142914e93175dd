#pragma once

#include <optional>

#include "core/job/plan.h"

namespace tunefleet::server {

// `parent` for one workload that an application asked for, or nothing if its tune_on_miss does not
// cover that. Anyone can ask, and workload values reach source code, so a value has to be either
// the parent's own or a number within the bounds.
[[nodiscard]] std::optional<v1::Job> JobForMiss(const Plan& parent, const Values& workload,
                                                const Values& limits);

}  // namespace tunefleet::server
