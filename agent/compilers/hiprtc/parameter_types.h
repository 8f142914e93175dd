#pragma once

// A code object tells a parameter's size but not its type. So the compiler is asked to write down
// each entry's types in a variable, which leaves the kernel's code as it is.

#include <cstddef>
#include <string>
#include <vector>

#include "agent/backends/kernel.h"
#include "agent/compilers/hiprtc/code_object.h"

namespace tunefleet::agent {

// The file that the compiler's messages name for the lines of ParameterTypesSource.
inline constexpr char kParameterTypesFile[] = "<parameter types>";

// To append to the source that has `entries`.
[[nodiscard]] std::string ParameterTypesSource(const std::vector<std::string>& entries);

// Adds what that has told about the entry at `index` to its `parameters` from the code object.
void AddParameterTypes(const CodeObject& code, std::size_t index,
                       std::vector<KernelParameter>& parameters);

}  // namespace tunefleet::agent
