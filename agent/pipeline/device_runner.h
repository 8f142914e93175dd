#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "agent/executor/command_executor.h"
#include "agent/executor/prepared_lease.h"
#include "agent/pipeline/shared_services.h"
#include "agent/runner/timing_worker.h"
#include "agent/settings/settings.h"
#include "agent/turns/timing_queue.h"

namespace tunefleet::agent {

// Runs built leases on one device, one at a time. Thread-safe.
class DeviceRunner {
 public:
  // `settings` is null unless the agent may change them. It and `timings` belong to the physical
  // device, which other runners may reach through other toolkits.
  DeviceRunner(Device device, TimingQueue& timings, Settings* settings, SharedServices& services);

  // `on_start` is called just before any of the job's code runs. Throws kCancelled after a stop,
  // and other errors for failures of the node.
  [[nodiscard]] v1::Report Run(const PreparedLease& work, const std::function<void()>& on_start);

  // Ends the worker, and so frees the device's memory, if it has been idle since the last call.
  // The runs of whole programs are forgotten only while the device has no work at all.
  void Tidy(bool idle);

 private:
  using Measurements = std::vector<v1::Measurement>;

  // For the contenders of workload number `index` that can run.
  [[nodiscard]] Measurements Measure(const PreparedLease& work, int index,
                                     const std::vector<const PreparedConfig*>& runners,
                                     const std::vector<NeighbourTask>& neighbours);
  [[nodiscard]] v1::Measurement MeasureTrial(const PreparedLease& work, int index,
                                             const BeforeRun& before_run);
  [[nodiscard]] BeforeRun SettingsFor(const PreparedLease& work, const WorkloadConfigs& needed);

  const Device device_;
  TimingQueue& timings_;
  Settings* const settings_;
  SharedServices& services_;

  std::mutex mutex_;  // Keeps Tidy apart from Measure.
  bool used_ = false;
  TimingWorker worker_;
  CommandExecutor programs_;
  // For each search, the best time seen here as a share of the baseline's.
  std::map<std::pair<std::string, std::int64_t>, double> best_share_;
};

}  // namespace tunefleet::agent
