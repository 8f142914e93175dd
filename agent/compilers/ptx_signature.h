#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// The parameters of the kernel `symbol` as its PTX declares them; nothing if it is not there.
[[nodiscard]] std::optional<std::vector<KernelParameter>> ReadPtxSignature(std::string_view ptx,
                                                                           std::string_view symbol);

}  // namespace tunefleet::agent
