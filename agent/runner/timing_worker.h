#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/runner/staged_job.h"
#include "agent/runner/worker_options.h"
#include "agent/verify/other_data.h"
#include "core/base/value.h"
#include "platform/device/device.h"
#include "platform/system/temp_dir.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::agent {

// Each is the same for artifacts that take the same from the node.
struct InputKeys {
  std::string all{};
  std::string shared_libraries{};  // Empty if it has none of its own.
};

// A config and the file that CompileWorker made of it.
struct CompiledConfig {
  Values config;
  std::filesystem::path artifact;
  InputKeys inputs{};
};

struct CompiledReference {
  Device device;  // What it was compiled for, and runs on.
  std::filesystem::path artifact;
  InputKeys inputs{};
};

// Called before a config runs, and again whenever another one takes its turn: the place to apply
// device settings. What it throws passes through.
using BeforeRun = std::function<void(const Values& config)>;

struct TrialTask {
  Values workload;  // With the job's `specialize` values.
  CompiledConfig candidate;

  // Absent if the candidate is to become the baseline.
  std::optional<CompiledConfig> baseline{};
  std::optional<CompiledReference> reference{};  // Needed if the job has one.

  // As the lease gives them. The leader's time is scaled to this device by the baseline's. Without
  // one, nothing is stopped early.
  std::optional<double> baseline_ms{};
  std::optional<double> leader_ms{};

  BeforeRun before_run{};
};

// As a Neighbour, with what was compiled for it.
struct NeighbourTask {
  Values workload;
  bool small = false;
  bool resizes = false;
  std::map<std::size_t, CompiledConfig> contenders{};  // By their place in the final.
  std::optional<CompiledReference> reference{};
};

struct FinalTask {
  Values workload;
  std::vector<CompiledConfig> contenders;  // The first is the baseline.
  std::optional<CompiledReference> reference{};
  std::chrono::nanoseconds max_time = std::chrono::seconds(1);  // For this workload's sampling.
  BeforeRun before_run{};
  std::vector<NeighbourTask> neighbours{};
};

// What the reference and one baseline have shown on one workload and device, so that they run once.
struct BaselineRecord {
  // The right outputs for other data, which are recorded when they are first needed.
  struct OtherData {
    std::optional<TempDir> folder;                    // Absent if they cannot be had.
    std::optional<v1::Measurement> baseline_failure;  // Where the reference had none.
  };

  std::optional<TempDir> folder;  // For the right outputs.
  std::optional<v1::Measurement> reference_failure;
  std::optional<double> reference_ms;  // By the clock, once its outputs are recorded.
  std::map<DataSet, OtherData> other_data;

  bool baseline_recorded = false;
  bool baseline_ran = false;
  bool baseline_changes_process = false;
  std::optional<v1::Measurement> baseline_again;  // Verified once more, when a config disagreed.
  std::optional<double> baseline_ms;              // By the timer.
  std::optional<double> launch_ms;                // By the clock.
  double best_share = 1;  // The best time so far over the baseline's. The caller keeps it.
};

// The machine_error of a config that cannot be judged, because the baseline fails here.
[[nodiscard]] v1::Measurement BaselineFailure(const Values& baseline,
                                              const v1::Measurement& failure, bool lasting);

// Verifies and times configs on one device, in a worker process that lives across trials and is
// replaced when it has to be. The caller holds the device's lock during each call.
//
// Whatever a config or the machine does comes back as a Measurement, complete but for `compile_ms`
// and the job's own `metrics`. One call at a time. Any thread may request `stop`, upon which the
// worker is killed and the call throws kCancelled.
class TimingWorker {
 public:
  TimingWorker(WorkerOptions options, Device device);
  TimingWorker(const TimingWorker&) = delete;
  TimingWorker& operator=(const TimingWorker&) = delete;
  ~TimingWorker();

  [[nodiscard]] v1::Measurement Measure(const StagedJob& job, const TrialTask& task,
                                        BaselineRecord& record, const std::stop_token& stop = {});

  // One Measurement for each contender, in order.
  [[nodiscard]] std::vector<v1::Measurement> HoldFinal(const StagedJob& job, const FinalTask& task,
                                                       BaselineRecord& record,
                                                       const std::stop_token& stop = {});

  // Ends the worker, which frees the device's memory, if it has not been used since the last call.
  // Any thread may call it.
  void Tidy();

 private:
  const Device device_;
  std::unique_ptr<class ResidentWorker> worker_;
};

}  // namespace tunefleet::agent
