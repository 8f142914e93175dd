#pragma once

#include <span>
#include <vector>

#include "agent/compilers/compiler.h"

namespace tunefleet::agent {

struct StandardHeader {
  const char* name;
  const char* text;
};

// NVRTC and hiprtc have no C library, yet kernels include <stdio.h>, <cmath> and the like. These
// stand in for the common ones, except those that the job brings along itself. `compilers_own` has
// at least assert.h, limits.h and stdint.h. Call it from within the request's folder.
[[nodiscard]] std::vector<StandardHeader> StandardHeadersFor(
    const CompileRequest& request, std::span<const StandardHeader> compilers_own);

}  // namespace tunefleet::agent
