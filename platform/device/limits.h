#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "core/base/value.h"

namespace tunefleet {

// What each backend fills in to make Device::limits; DeviceLimitNames() explains the fields.
struct DeviceLimits {
  // Large enough to exclude nothing, and small enough for an expression to multiply.
  static constexpr std::int64_t kNone = std::numeric_limits<std::int32_t>::max();

  std::int64_t max_threads = kNone;
  std::array<std::int64_t, 3> max_block = {kNone, kNone, kNone};
  std::array<std::int64_t, 3> max_grid = {kNone, kNone, kNone};
  std::int64_t max_shared_bytes = kNone;
  std::int64_t max_constant_bytes = kNone;
  std::int64_t max_registers = kNone;
  std::int64_t max_threads_per_unit = kNone;
  std::int64_t max_cluster_blocks = 1;
  std::int64_t max_cooperative_blocks = 0;
  std::int64_t compute_units = 1;
  std::int64_t warp_size = 1;
  std::int64_t memory_bytes = 0;
  std::int64_t max_buffer_bytes = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t compute_capability = 0;

  [[nodiscard]] Values ToValues() const;
};

}  // namespace tunefleet
