#pragma once

#include <cstddef>
#include <vector>

#include "agent/backends/cuda/cuda_card.h"

namespace tunefleet::agent {

// The bytes of a tiled CUtensorMap over the argument's range. Reads outside its shape give zeros.
[[nodiscard]] std::vector<std::byte> EncodeTensorMap(const GpuSession& session,
                                                     const Argument& argument);

}  // namespace tunefleet::agent
