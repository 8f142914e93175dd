#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>

#include "agent/runner/timing_worker.h"
#include "agent/runner/worker_slot.h"

namespace tunefleet::agent {

// What a config needs of the process and the device that it runs on.
struct Conditions {
  Environment environment;
  DeviceSettings settings;

  friend bool operator==(const Conditions&, const Conditions&) = default;
};

// What configs run on: one job, workload and device, with its right outputs. It lasts for one call
// of TimingWorker.
struct RunContext {
  // If the config does not resolve it has none of the job's, and the worker will say why.
  [[nodiscard]] Conditions ConditionsOf(const CompiledConfig& compiled, const Device& on) const;

  // For a config that is to run here.
  [[nodiscard]] worker::ConfigSpec SpecFor(const CompiledConfig& compiled) const;

  // For right outputs.
  [[nodiscard]] TempDir NewFolder() const { return TempDir("outputs", job.outputs_folder); }

  const StagedJob& job;
  const Plan& plan;
  const Device& device;
  const Values& workload;
  const BeforeRun& before_run;
  const std::stop_token& stop;
  const WorkerOptions& options;
  std::filesystem::path right_outputs{};
  // If set, configs run on the other data, and these are the right outputs for the job's own.
  std::filesystem::path own_data_outputs{};
  std::optional<Values> source{};  // The config whose outputs are the right ones.
  bool extremes_last = false;
  bool changes_process = false;  // Some config is known to; see Reply.changed_process.
};

}  // namespace tunefleet::agent
