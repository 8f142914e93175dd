#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "agent/runner/resident_worker.h"
#include "agent/runner/timing_worker.h"

namespace tunefleet::agent {

// What a config needs of the process and the device that it runs on.
struct Conditions {
  Environment environment;
  DeviceSettings settings;

  friend bool operator==(const Conditions&, const Conditions&) = default;
};

// What configs run on: one job, workload and device, with its right outputs. It lasts for one call
// of TimingWorker. What goes wrong in a run is in its measurement; they throw only kCancelled.
struct RunContext {
  // If the config does not resolve it has none of the job's, and the worker will say why.
  [[nodiscard]] Conditions ConditionsOf(const CompiledConfig& compiled, const Device& on) const;

  // For a config that is to run here.
  [[nodiscard]] worker::ConfigSpec SpecFor(const CompiledConfig& compiled) const;

  // For right outputs.
  [[nodiscard]] TempDir NewFolder() const { return TempDir("outputs", job.outputs_folder); }

  [[nodiscard]] TimeLimits Limits() const {
    return TimeLimits::Of(plan.job().measure(), device, record.launch_ms);
  }

  // `trial` lacks only its spec.
  [[nodiscard]] worker::Reply RunTrial(const CompiledConfig& compiled, const worker::Trial& trial,
                                       const TimeLimits& limits) const;

  // Verifies `compiled` without timing it. With `is_right`, its outputs become the right ones.
  [[nodiscard]] v1::Measurement RunUntimed(const CompiledConfig& compiled, bool is_right) const;

  // The same for the reference.
  [[nodiscard]] v1::Measurement RunReference(const CompiledReference& compiled,
                                             bool is_right) const;

  ResidentWorker& resident;
  const StagedJob& job;
  const Device& device;
  Values workload;
  const CompiledConfig& baseline;
  const std::optional<CompiledReference>& reference;
  BaselineRecord& record;
  const BeforeRun& before_run;
  const std::stop_token& stop;
  const Plan& plan = *job.plan;
  std::filesystem::path right_outputs{};
  std::optional<Values> source{};  // The config whose outputs are the right ones.

  // As in ConfigSpec.
  DataSet data_set = DataSet::kOwn;
  bool extremes_last = false;
  bool after_own_data = false;
};

}  // namespace tunefleet::agent
