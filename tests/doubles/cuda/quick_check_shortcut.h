#pragma once

#include "tests/doubles/ptx/grid.h"

namespace tunefleet::doubles {

// Runs the worker's own kernel `tunefleet_quick_check`, which looks at whole buffers and would take
// the interpreter minutes. Only the blocks whose bytes differ are interpreted; the others report
// zeros, as they would.
void RunQuickCheck(const Module& module, const Function& kernel, const Grid& grid,
                   const DeviceMemory& memory);

}  // namespace tunefleet::doubles
