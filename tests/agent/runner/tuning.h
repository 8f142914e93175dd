#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "agent/runner/compile_worker.h"
#include "agent/runner/timing_worker.h"
#include "core/job/plan.h"
#include "core/wire/words.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

using JobFiles = std::map<std::string, std::string>;  // By name. One is "job.yaml".

// One job on real workers, driven as the agent drives them. The first config that is tried becomes
// the baseline.
class Tuning {
 public:
  explicit Tuning(const std::filesystem::path& job_file, const WorkerOptions& options = {});
  explicit Tuning(const JobFiles& files, const WorkerOptions& options = {});

  // For what follows. It starts as the job's first.
  void SetWorkload(Values workload) { workload_ = std::move(workload); }

  v1::Measurement Try(const Values& config, std::optional<double> leader_ms = {},
                      const std::stop_token& stop = {});

  // The first of `configs` is the baseline.
  std::vector<v1::Measurement> Final(const std::vector<Values>& configs,
                                     std::chrono::nanoseconds max_time = std::chrono::seconds(1));

  [[nodiscard]] const Device& device() const { return device_; }

 private:
  void Open(const std::filesystem::path& job_file, WorkerOptions options);

  // The failure, if there is one.
  std::optional<v1::Measurement> Compile(const Values& config, bool reference);

  BaselineRecord& RecordOf(const Values& baseline) {
    return records_[ToJsonText(baseline) + ToJsonText(workload_)];
  }

  TempDir folder_;
  std::optional<Plan> plan_;
  StagedJob staged_;
  Device device_;
  Values workload_;
  std::optional<CompileWorker> compiler_;
  std::optional<TimingWorker> timer_;
  std::map<std::string, std::filesystem::path> artifacts_;  // By config and workload.
  std::map<std::string, BaselineRecord> records_;           // By baseline and workload.
  std::optional<CompiledConfig> baseline_;
  std::optional<CompiledReference> reference_;
};

// A job for the C function `void run(...)` in `source`, with the parameter `v` and the keys `rest`.
[[nodiscard]] JobFiles HostJob(std::string_view source, std::string_view rest);

// The config of such a job.
[[nodiscard]] inline Values V(std::int64_t v) { return {{"v", v}}; }

// Matches a Measurement by its status and a regular expression for part of its message.
MATCHER_P2(Ends, status, message, std::string("is ") + status + ", saying " + message) {
  return ToWord(arg.status()) == status &&
         testing::Value(arg.message(), testing::ContainsRegex(message));
}

MATCHER(RanWell, "") { return arg.status() == v1::TRIAL_STATUS_OK && arg.time_ms() > 0; }

}  // namespace tunefleet::agent

namespace tunefleet::v1 {

inline void PrintTo(const Measurement& measurement, std::ostream* out) {
  *out << ToWord(measurement.status()) << " (" << measurement.time_ms() << " ms) "
       << measurement.message();
}

}  // namespace tunefleet::v1
