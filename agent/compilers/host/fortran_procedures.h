#pragma once

#include <string>
#include <string_view>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// Finds `entry` in gfortran's -fdump-tree-cfg, which unlike debug information tells the arguments
// that are passed by value from the others. `entry` is a procedure's name in any case,
// "module::name", or a binding label. Throws Error (kInvalidArgument) if it names no procedure,
// several, or one that cannot be called with plain pointers.
[[nodiscard]] KernelInfo FindFortranProcedure(std::string_view dump, const std::string& entry);

}  // namespace tunefleet::agent
