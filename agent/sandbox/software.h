#pragma once

#include <filesystem>
#include <vector>

#include "agent/sandbox/environment.h"

namespace tunefleet::agent {

// The files and folders of the software that `variables` name, as in PATH, CPATH, CUDA_HOME or
// LDFLAGS, and of `programs`. A folder such as bin or lib stands for the whole installation around
// it. Nothing is given that is, or holds, one of `personal`.
[[nodiscard]] std::vector<std::filesystem::path> SoftwareIn(
    const Variables& variables, const std::vector<std::filesystem::path>& programs,
    const std::vector<std::filesystem::path>& personal);

}  // namespace tunefleet::agent
