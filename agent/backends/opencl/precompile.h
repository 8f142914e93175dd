#pragma once

#include <string>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// PoCL does most of its compiling at the first launch of each shape of block. This has it done now,
// into PoCL's cache, by tunefleet-precompile. If that fails, the first launch merely takes longer.
void PrecompileShapes(const Device& device, const CompileRequest& request,
                      const std::string& options);

}  // namespace tunefleet::agent
