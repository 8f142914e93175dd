#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

using Metrics = std::map<std::string, double>;

// The registers, spills and shared memory that the compiler tells of: the most of any entry point.
[[nodiscard]] Metrics KernelMetrics(const std::vector<KernelInfo>& kernels);

}  // namespace tunefleet::agent
