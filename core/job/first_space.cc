#include "core/job/first_space.h"

#include <cstdint>

#include "core/job/problem.h"

namespace tunefleet {

const Values& TypicalGpuLimits() {
  // An A100 of 40 GB, with an H100's clusters.
  static const Values kLimits = {{"max_threads", std::int64_t{1024}},
                                 {"max_block_x", std::int64_t{1024}},
                                 {"max_block_y", std::int64_t{1024}},
                                 {"max_block_z", std::int64_t{64}},
                                 {"max_grid_x", std::int64_t{2'147'483'647}},
                                 {"max_grid_y", std::int64_t{65'535}},
                                 {"max_grid_z", std::int64_t{65'535}},
                                 {"max_shared_bytes", std::int64_t{163} << 10},
                                 {"max_constant_bytes", std::int64_t{64} << 10},
                                 {"max_registers", std::int64_t{65'536}},
                                 {"max_threads_per_unit", std::int64_t{2048}},
                                 {"max_cluster_blocks", std::int64_t{16}},
                                 {"max_cooperative_blocks", std::int64_t{108} * 32},
                                 {"compute_units", std::int64_t{108}},
                                 {"warp_size", std::int64_t{32}},
                                 {"memory_bytes", std::int64_t{40} << 30},
                                 {"max_buffer_bytes", std::int64_t{40} << 30},
                                 {"l2_bytes", std::int64_t{40} << 20},
                                 {"compute_capability", std::int64_t{80}}};
  return kLimits;
}

FirstSpace FirstSpaceOf(const v1::Job& job, const Values& limits) {
  const Problem problem(job);
  const Values& workload = problem.groups().front().workloads.front();
  return {.space = problem.SpaceFor({.workloads = {workload}, .weights = {1}}, limits),
          .workload = workload,
          .reads_limits = problem.ConstraintsReadLimits()};
}

}  // namespace tunefleet
