#pragma once

#include <span>
#include <string>
#include <string_view>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// Fills in registers, spills and shared memory from the verbose output of NVIDIA's assembler, which
// NVRTC and NVIDIA's OpenCL both put in their logs. Returns the rest of the log.
[[nodiscard]] std::string TakePtxasReport(std::string_view log, std::span<KernelInfo> kernels);

}  // namespace tunefleet::agent
