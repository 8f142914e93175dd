#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "agent/pipeline/assignment.h"
#include "agent/pipeline/program_timer.h"
#include "agent/pipeline/workshop.h"
#include "agent/runner/timing_worker.h"
#include "agent/settings/settings.h"
#include "agent/turns/lane.h"

namespace tunefleet::agent {

// Runs built leases on one device, one at a time. Thread-safe.
class Bench {
 public:
  // `settings` is null unless the agent may change them. It and `lane` belong to the physical
  // device, which other benches may reach through other toolkits.
  Bench(Device device, Lane& lane, Settings* settings, Workshop& workshop);

  // `on_start` is called just before any of the job's code runs. Throws kCancelled after a stop,
  // and other errors for failures of the node.
  [[nodiscard]] v1::Report Run(const Assignment& work, const std::function<void()>& on_start);

  // Ends the worker, and so frees the device's memory, if it has been idle since the last call.
  // The runs of whole programs are forgotten only while the device has no work at all.
  void Tidy(bool idle);

 private:
  using Measurements = std::vector<v1::Measurement>;

  // For the contenders of workload number `index` that can run.
  [[nodiscard]] Measurements Measure(const Assignment& work, int index,
                                     const std::vector<const Variant*>& runners,
                                     const std::vector<NeighbourTask>& neighbours);
  [[nodiscard]] v1::Measurement MeasureTrial(const Assignment& work, int index,
                                             const BeforeRun& before_run);
  [[nodiscard]] BeforeRun SettingsFor(const Assignment& work, const Lineup& lineup);

  const Device device_;
  Lane& lane_;
  Settings* const settings_;
  Workshop& workshop_;

  std::mutex mutex_;  // Keeps Tidy apart from Measure.
  bool used_ = false;
  TimingWorker worker_;
  ProgramTimer programs_;
  // For each search, the best time seen here as a share of the baseline's.
  std::map<std::pair<std::string, std::int64_t>, double> best_share_;
};

}  // namespace tunefleet::agent
