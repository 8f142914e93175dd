#pragma once

#include "agent/compilers/compiler.h"

namespace tunefleet::agent {

// The parallel extensions that a source needs its compiler to switch on.
struct Directives {
  bool openmp = false;
  bool openacc = false;
};

// Scans the source and the user's headers that it includes. Conditionals are ignored.
[[nodiscard]] Directives FindDirectives(const CompileRequest& request);

}  // namespace tunefleet::agent
