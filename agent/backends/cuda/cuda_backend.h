#pragma once

#include <memory>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// CUDA C++: NVRTC makes a cubin, and the driver API runs it.
[[nodiscard]] std::unique_ptr<Compiler> OpenCudaCompiler(const Device& device);
[[nodiscard]] std::unique_ptr<Context> OpenCudaContext(const Device& device,
                                                       const ContextOptions& options);

}  // namespace tunefleet::agent
