#pragma once

#include <memory>
#include <vector>

#include "agent/executor/prepared_lease.h"
#include "agent/runner/timing_worker.h"

namespace tunefleet::agent {

struct NeighbourBuilds {
  std::vector<NeighbourTask> tasks;
  std::vector<std::shared_ptr<const Build>> builds;  // They keep the tasks' artifacts.
};

// For a final among `contenders`, which are of `needed` and are built. Mostly their own builds
// serve. Where the workload is compiled in, only small neighbours are worth more compilations.
[[nodiscard]] NeighbourBuilds BuildNeighbours(const PreparedLease& work,
                                              const WorkloadConfigs& needed,
                                              const std::vector<const PreparedConfig*>& contenders,
                                              Builder& builder);

}  // namespace tunefleet::agent
