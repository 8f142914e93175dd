#pragma once

#include <vector>

#include "agent/runner/run_context.h"

namespace tunefleet::agent {

// Holds a final in the context's worker, and in further workers if contenders need other
// environments or may harm each other. Those that do not fit on the device together are loaded one
// at a time. Returns one Measurement for each contender. The right outputs must be known.
[[nodiscard]] std::vector<v1::Measurement> RunFinal(const RunContext& context,
                                                    const FinalTask& task);

}  // namespace tunefleet::agent
