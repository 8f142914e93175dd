#include "platform/device/limits.h"

#include <string>
#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

Values DeviceLimits::ToValues() const {
  return {{"max_threads", max_threads},
          {"max_block_x", max_block[0]},
          {"max_block_y", max_block[1]},
          {"max_block_z", max_block[2]},
          {"max_grid_x", max_grid[0]},
          {"max_grid_y", max_grid[1]},
          {"max_grid_z", max_grid[2]},
          {"max_shared_bytes", max_shared_bytes},
          {"max_constant_bytes", max_constant_bytes},
          {"max_registers", max_registers},
          {"max_threads_per_unit", max_threads_per_unit},
          {"max_cluster_blocks", max_cluster_blocks},
          {"max_cooperative_blocks", max_cooperative_blocks},
          {"compute_units", compute_units},
          {"warp_size", warp_size},
          {"memory_bytes", memory_bytes},
          {"max_buffer_bytes", max_buffer_bytes},
          {"l2_bytes", l2_bytes},
          {"compute_capability", compute_capability}};
}

std::span<const std::string> DeviceLimitNames() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names;
    for (const auto& [name, value] : DeviceLimits().ToValues()) names.push_back(name);
    return names;
  }();
  return kNames;
}

}  // namespace tunefleet
