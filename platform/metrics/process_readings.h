#pragma once

#include <vector>

#include "platform/metrics/instruments.h"

namespace tunefleet::metrics {

// This process's release, start, CPU time, memory and descriptors, without its children's.
[[nodiscard]] std::vector<Reading> ReadProcess();

}  // namespace tunefleet::metrics
