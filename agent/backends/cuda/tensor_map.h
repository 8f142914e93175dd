#pragma once

#include <cstddef>
#include <vector>

#include "agent/backends/cuda/session.h"

namespace tunefleet::agent {

// The bytes of a tiled CUtensorMap over the argument's range. Reads outside its shape give zeros.
[[nodiscard]] std::vector<std::byte> EncodeTensorMap(const CudaSession& session,
                                                     const Argument& argument);

}  // namespace tunefleet::agent
