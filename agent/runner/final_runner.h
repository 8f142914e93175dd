#pragma once

#include <vector>

#include "agent/runner/course.h"

namespace tunefleet::agent {

// Holds a final in `slot`, and in further workers if contenders need other environments or may harm
// each other. Returns one Measurement for each contender. The right outputs must be known.
[[nodiscard]] std::vector<v1::Measurement> RunFinal(const Course& course, const FinalTask& task,
                                                    const TimeLimits& limits, WorkerSlot& slot);

}  // namespace tunefleet::agent
