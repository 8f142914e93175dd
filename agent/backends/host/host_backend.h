#pragma once

#include <memory>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// C, C++ and Fortran: the system's compiler makes a shared library, which is called in-process.
[[nodiscard]] std::unique_ptr<Compiler> OpenHostCompiler(const Device& device);
[[nodiscard]] std::unique_ptr<Context> OpenHostContext(const Device& device,
                                                       const ContextOptions& options);

}  // namespace tunefleet::agent
