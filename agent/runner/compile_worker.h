#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <vector>

#include "agent/runner/staged_job.h"
#include "agent/runner/worker_options.h"
#include "core/base/value.h"
#include "platform/device/device.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::agent {

struct CompileTask {
  // What to compile for. It need not exist: see DeviceForArchitecture.
  Device device;
  Values config;

  // At least one, all with the same `specialize` values. PoCL's cache is warmed for their launches.
  std::vector<Values> workloads;

  // Compiles the job's reference, for a `device` that runs its language. `config` is the baseline.
  bool reference = false;

  // The file to write. It appears whole or not at all.
  std::filesystem::path artifact;
};

// Compiles in one long-lived worker process, which is started on first use and replaced when it
// dies. It serves any job and device. One call at a time; any thread may request `stop`.
class CompileWorker {
 public:
  explicit CompileWorker(WorkerOptions options);
  CompileWorker(const CompileWorker&) = delete;
  CompileWorker& operator=(const CompileWorker&) = delete;
  ~CompileWorker();

  // Gives TRIAL_STATUS_OK with `compile_ms`, the kernel's resources in `metrics` and any warnings
  // in `output`; or else the trial's failure: compile_error (also for a compiler that crashes),
  // launch_error (for arguments that do not fit the kernel's signature), timeout or machine_error.
  // Throws only kCancelled, once `stop` is requested.
  [[nodiscard]] v1::Measurement Compile(const StagedJob& job, const CompileTask& task,
                                        const std::stop_token& stop = {});

  void Tidy();  // As in TimingWorker.

  // Whether the last compilation told enough of the kernel's signature to check the arguments.
  [[nodiscard]] bool signature_checked() const { return signature_checked_; }
  [[nodiscard]] const std::vector<std::string>& unchecked() const { return unchecked_; }
  // What it showed would fail its launch on the first workload. Empty if nothing.
  [[nodiscard]] const std::string& launch_obstacle() const { return launch_obstacle_; }

  // What the last compilation looked for on the node, without digests.
  [[nodiscard]] const v1::NodeInputs& searches() const { return searches_; }

 private:
  std::unique_ptr<class ResidentWorker> worker_;
  bool signature_checked_ = false;
  std::vector<std::string> unchecked_;
  std::string launch_obstacle_;
  v1::NodeInputs searches_;
};

}  // namespace tunefleet::agent
