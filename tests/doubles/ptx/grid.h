#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/doubles/ptx/memory.h"
#include "tests/doubles/ptx/module.h"

namespace tunefleet::doubles {

struct Grid {
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> threads;
  std::size_t dynamic_shared_bytes;
  std::vector<std::vector<std::byte>> arguments{};
  std::array<unsigned, 3> cluster{};  // Zeros for none.
  bool cooperative = false;
};

// What a kernel did, for working out how long it would have taken.
struct Effort {
  std::uint64_t warp_instructions = 0;     // Each warp counts as its busiest thread.
  std::uint64_t longest_instructions = 0;  // Of one thread,
  std::uint64_t longest_sleep_ns = 0;      // and likewise.
  bool read_host_memory = false;
};

// Runs the blocks one after another. Throws Rejection for a fault; an endless loop never returns.
[[nodiscard]] Effort RunGrid(const Module& module, const Function& kernel, const Grid& grid,
                             const DeviceMemory& memory);

}  // namespace tunefleet::doubles
