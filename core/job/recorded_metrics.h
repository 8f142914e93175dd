#pragma once

#include <array>
#include <string_view>

namespace tunefleet {

// The keys of v1::Measurement::metrics that a job's metrics, objectives and requirements may name.
// A command job may also name whatever its program reports.

// From the compiler, where it tells.
inline constexpr auto kCompilerMetrics =
    std::to_array<std::string_view>({"registers", "spill_bytes", "shared_bytes"});

// From the device's sensors. energy_j is that of one launch.
inline constexpr auto kSensorMetrics = std::to_array<std::string_view>(
    {"energy_j", "power_w", "temperature_c", "sm_clock_mhz", "memory_clock_mhz"});

}  // namespace tunefleet
