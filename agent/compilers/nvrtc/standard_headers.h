#pragma once

#include <vector>

#include "agent/compilers/compiler.h"

namespace tunefleet::agent {

struct StandardHeader {
  const char* name;
  const char* text;
};

// NVRTC has no C or C++ library, yet kernels written for nvcc include <stdio.h>, <cstdint> and the
// like. These stand in for the common ones, except those that the job brings along itself. Call it
// from within the request's folder.
[[nodiscard]] std::vector<StandardHeader> StandardHeadersFor(const CompileRequest& request);

}  // namespace tunefleet::agent
