#pragma once

#include <memory>
#include <vector>

#include "agent/pipeline/assignment.h"
#include "agent/runner/timing_worker.h"

namespace tunefleet::agent {

struct NeighbourBuilds {
  std::vector<NeighbourTask> tasks;
  std::vector<std::shared_ptr<const Build>> builds;  // They keep the tasks' artifacts.
};

// For a final among `contenders`, which are of `lineup` and are built. Mostly their own builds
// serve. Where the workload is compiled in, only small neighbours are worth more compilations.
[[nodiscard]] NeighbourBuilds BuildNeighbours(const Assignment& work, const Lineup& lineup,
                                              const std::vector<const Variant*>& contenders,
                                              Builder& builder);

}  // namespace tunefleet::agent
