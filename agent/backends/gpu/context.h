#pragma once

#include <memory>

#include "agent/backends/backend.h"
#include "agent/backends/gpu/card.h"

namespace tunefleet::agent {

// The backend of both CUDA and HIP.
[[nodiscard]] std::unique_ptr<Context> OpenGpuContext(std::unique_ptr<GpuCard> card,
                                                      const Device& device,
                                                      const ContextOptions& options);

}  // namespace tunefleet::agent
