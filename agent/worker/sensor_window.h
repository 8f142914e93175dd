#pragma once

#include <functional>

#include "agent/backends/sensors.h"
#include "agent/worker/kernel_metrics.h"

namespace tunefleet::agent {

// Calls `run`, which launches the kernel and returns its time in milliseconds, for half a second or
// more, and gives those of kSensorMetrics that the card can tell. energy_j is the mean power in
// that window times the median time of a launch.
[[nodiscard]] Metrics ReadSensorsUnderLoad(Sensors& sensors, const std::function<double()>& run);

}  // namespace tunefleet::agent
