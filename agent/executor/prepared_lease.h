#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "agent/session/session.h"
#include "core/job/resolved.h"
#include "platform/system/confinement.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

// A compiled kernel or a built program, or the reason why there is none.
struct Build {
  [[nodiscard]] bool ok() const { return outcome.status() == v1::TRIAL_STATUS_OK; }
  [[nodiscard]] std::filesystem::path artifact() const { return folder->path() / "artifact"; }
  [[nodiscard]] Footprint Size() const;

  // The time that it took for the first caller, and 0 for those that share it.
  [[nodiscard]] double ClaimCompileMs() const {
    return claimed.exchange(true) ? 0 : outcome.compile_ms();
  }

  v1::Measurement outcome;
  v1::NodeInputs inputs;
  InputKeys keys;  // Of `inputs`.
  JobCache::Key place;
  std::optional<TempDir> folder;  // Only if it is ok.
  mutable std::atomic<bool> claimed = false;
};

// One config on one workload, on its way to being run.
struct PreparedConfig {
  // Sets `resolved`. If that fails, or is beyond the device's limits, it sets `build` to a
  // launch_error and returns false.
  bool Resolve(const Plan& plan);

  Values config;
  Values workload;
  const Device* device = nullptr;
  bool reference = false;  // It stands for the job's reference, and `config` is the baseline.

  ResolvedConfig resolved{};
  std::shared_ptr<const Build> build{};
  std::string run_inputs_key{};  // As InputKeys::all, for a whole program's `run` command.
};

// What a lease needs for one of its workloads.
struct WorkloadConfigs {
  // Why contender number `index` cannot run, if it cannot: a machine_error for the baseline's
  // failure to build, or its own failure or the reference's.
  [[nodiscard]] std::optional<v1::Measurement> FindObstacle(std::size_t index) const;
  [[nodiscard]] std::vector<const PreparedConfig*> Runnable() const;

  std::vector<PreparedConfig> contenders;  // A trial has one. A final's first is the baseline.
  std::optional<PreparedConfig>
      baseline{};  // Of a trial that is not itself to become the baseline.
  std::optional<PreparedConfig> reference{};
  bool baseline_has_run = false;  // Somewhere, so a failure of it here is this node's.

  std::vector<NeighbourTask> neighbours{};                       // Of a kernel's final.
  std::vector<std::shared_ptr<const Build>> neighbour_builds{};  // They keep the tasks' artifacts.
};

// A lease whose job is here and whose configs are resolved.
struct PreparedLease {
  // A reference may run on one of `devices`. Throws Error if the node cannot run the job.
  PreparedLease(const v1::Lease& given, const Session& opened, const std::vector<Device>& devices,
                bool allow_cpu, std::stop_token token);
  PreparedLease(const PreparedLease&) = delete;
  PreparedLease& operator=(const PreparedLease&) = delete;

  // Adds what the results owe to this node, and marks the failures that another may not have.
  void DescribeNodesPart(const Confinement& confinement, v1::Report& report) const;

  const v1::Lease& lease;
  const Session& session;
  const std::stop_token stop;
  std::vector<WorkloadConfigs> workloads;
  std::vector<PreparedConfig*> to_build;

  std::map<CommandLine, v1::NodeInputs> run_inputs;           // Of whole programs' `run` commands.
  std::vector<std::shared_ptr<const Deadline>> input_checks;  // See Builder::IsCurrent.
};

// False for a compiler that was killed or was too slow, and may do better the next time.
[[nodiscard]] bool WouldFailAgain(const v1::Measurement& failure);

}  // namespace tunefleet::agent
