#pragma once

#include <prometheus/registry.h>

#include <memory>

namespace tunefleet::metrics {

inline constexpr char kNamePrefix[] = "tunefleet_";

// Holds every Counter and Histogram. Never destroyed, since threads may count during the exit.
[[nodiscard]] const std::shared_ptr<prometheus::Registry>& ProcessRegistry();

}  // namespace tunefleet::metrics
