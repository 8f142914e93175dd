#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "agent/executor/compile_cache.h"
#include "agent/executor/compile_pool.h"
#include "agent/executor/input_digests.h"
#include "agent/runner/timing_worker.h"
#include "agent/session/job_store.h"
#include "agent/session/shared_work.h"
#include "core/job/resolved.h"
#include "platform/device/device.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// A compiled kernel or a built program, or the reason why there is none.
struct Build {
  [[nodiscard]] bool ok() const { return outcome.status() == v1::TRIAL_STATUS_OK; }
  [[nodiscard]] std::filesystem::path artifact() const { return folder->path() / "artifact"; }

  // The time that it took for the first caller, and 0 for those that share it.
  [[nodiscard]] double ClaimCompileMs() const {
    return claimed.exchange(true) ? 0 : outcome.compile_ms();
  }

  v1::Measurement outcome;
  v1::NodeInputs inputs;
  InputKeys keys;                 // Of `inputs`.
  std::optional<TempDir> folder;  // Only if it is ok.
  mutable std::atomic<bool> claimed = false;
};

// One config on one workload, on its way to being run.
struct PreparedConfig {
  // Once its build is ok.
  [[nodiscard]] CompiledConfig AsConfig() const { return {config, build->artifact(), build->keys}; }
  [[nodiscard]] CompiledReference AsReference() const {
    return {*device, build->artifact(), build->keys};
  }

  Values config;
  Values workload;
  const Device* device = nullptr;
  bool reference = false;  // It stands for the job's reference, and `config` is the baseline.

  ResolvedConfig resolved{};
  std::shared_ptr<const Build> build{};
  std::string run_inputs_key{};  // As InputKeys::all, for a whole program's `run` command.
};

// Turns configs into what can be run. Those that compile alike share one compilation, for as
// long as the node's files that it depends on are unchanged. Thread-safe.
class Builder {
 public:
  // `devices` are all that the node has. They and `confinement` must outlive this.
  Builder(CompilePool& pool, CompileCache& cache, const std::vector<Device>& devices,
          const Confinement& confinement, std::filesystem::path scratch);

  // Sets `resolved`. If that fails, or is beyond the device's limits, it sets `build` to a
  // launch_error and returns false.
  static bool Resolve(const LocalJob& job, PreparedConfig& prepared);

  // Sets `build` of the resolved configs that lack it, compiling in parallel.
  void BuildAll(const LocalJob& job, std::span<PreparedConfig* const> all_prepared,
                const std::stop_token& stop);

  // What a whole program's `run` command takes from the node, beyond its build.
  [[nodiscard]] v1::NodeInputs InputsOfRun(const ResolvedConfig& resolved);

  [[nodiscard]] bool IsUnchanged(const v1::NodeInputs& inputs) {
    return digests_.IsUnchanged(inputs);
  }

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }

  void Tidy() { builds_.Tidy(); }

 private:
  using Made = SharedWork<Build>::Made;

  [[nodiscard]] Made CompileKernel(const LocalJob& job, const PreparedConfig& prepared,
                                   const std::stop_token& stop);
  [[nodiscard]] Made BuildCommand(const LocalJob& job, const PreparedConfig& prepared,
                                  const std::stop_token& stop);

  CompilePool& pool_;
  CompileCache& cache_;
  const std::vector<Device>& devices_;
  const Confinement& confinement_;
  const std::filesystem::path scratch_;
  InputDigests digests_;
  SharedWork<Build> builds_;
};

}  // namespace tunefleet::agent
