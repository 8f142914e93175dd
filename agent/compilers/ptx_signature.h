#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// Adds `entry`, whose name in `ptx` is `symbol`, with its parameters as they are declared there.
// Returns the compile error if it is no kernel.
[[nodiscard]] std::optional<std::string> AddPtxKernel(std::string_view ptx,
                                                      const std::string& entry,
                                                      const std::string& symbol,
                                                      std::vector<KernelInfo>& kernels);

}  // namespace tunefleet::agent
