#pragma once

#include <vector>

#include "agent/runner/resident_worker.h"
#include "agent/runner/run_context.h"

namespace tunefleet::agent {

// Holds a final in `resident`, and in further workers if contenders need other environments or may
// harm each other. Those that do not fit on the device together are loaded one at a time. Returns
// one Measurement for each contender. The right outputs must be known.
[[nodiscard]] std::vector<v1::Measurement> RunFinal(const RunContext& context,
                                                    const FinalTask& task, const TimeLimits& limits,
                                                    ResidentWorker& resident);

}  // namespace tunefleet::agent
