#pragma once

#include <memory>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// OpenCL C, through the ICD loader and the 1.2 API.
[[nodiscard]] std::unique_ptr<Compiler> OpenOpenClCompiler(const Device& device);
[[nodiscard]] std::unique_ptr<Context> OpenOpenClContext(const Device& device,
                                                         const ContextOptions& options);

}  // namespace tunefleet::agent
