#pragma once

#include <cstdint>

namespace tunefleet::agent {

// Half of the machine's memory, or of what this process's control group allows.
[[nodiscard]] std::uint64_t DefaultMemoryLimitBytes();

}  // namespace tunefleet::agent
