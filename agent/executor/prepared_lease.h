#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "agent/executor/builder.h"
#include "agent/session/job_store.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// What a lease needs for one of its workloads.
struct WorkloadConfigs {
  std::vector<PreparedConfig> contenders;  // A trial has one. A final's first is the baseline.
  std::optional<PreparedConfig>
      baseline{};  // Of a trial that is not itself to become the baseline.
  std::optional<PreparedConfig> reference{};
  bool baseline_has_run = false;  // Somewhere, so a failure of it here is this node's.
};

// A lease whose job is here and whose code is built.
struct PreparedLease {
  const v1::Lease& lease;
  const LocalJob& job;
  std::vector<WorkloadConfigs> workloads;  // One for each workload.
  std::stop_token stop;
  v1::NodeInputs inputs{};  // Of all that was built.
};

// Resolves and builds all that `lease` needs on `device`. Throws Error if the node cannot run
// the job.
[[nodiscard]] PreparedLease Prepare(const v1::Lease& lease, const LocalJob& job,
                                    const Device& device, bool allow_cpu, Builder& builder,
                                    const std::stop_token& stop);

// Why contender number `index` cannot run, if it cannot: a machine_error for the baseline's
// failure to build, or its own failure or the reference's.
[[nodiscard]] std::optional<v1::Measurement> FindObstacle(const WorkloadConfigs& needed,
                                                          std::size_t index);

// Adds what the results owe to this node, and marks the failures that another may not have.
void DescribeNodesPart(const PreparedLease& work, const Confinement& confinement,
                       v1::Report& report);

[[nodiscard]] v1::Measurement FailedTrial(v1::TrialStatus status, std::string_view message);

// The machine_error of a config that cannot be judged, because the baseline fails here.
[[nodiscard]] v1::Measurement BaselineFailure(const Values& baseline,
                                              const v1::Measurement& failure);

}  // namespace tunefleet::agent
