#pragma once

#include <functional>

#include "agent/worker/loaded_config.h"

namespace tunefleet::agent {

// Takes one sample of `config` by calling `run`, which runs it once, and pauses after a dip of the
// clock.
//
// A GPU's timer moves in steps of about 0.5 µs, so a short kernel's sample is the mean of a batch
// of runs. Each has its own restoring, flush, events and comparison: launches queued back to back
// would find warm caches and changed buffers, and seem faster than a slightly longer kernel's.
[[nodiscard]] RunTimes TakeSample(LoadedConfig& config, const std::function<RunTimes()>& run);

}  // namespace tunefleet::agent
