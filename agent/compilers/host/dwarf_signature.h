#pragma once

#include <filesystem>
#include <span>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// Fills in each kernel's parameters and result from the debug information of a C or C++ library,
// in which the kernel's `symbol` is a variable that points to it. Without libdw, or without that
// information, they stay unknown.
void ReadDwarfSignatures(const std::filesystem::path& library, bool is_gcc,
                         std::span<KernelInfo> kernels);

}  // namespace tunefleet::agent
