#pragma once

// Builds and runs the program of a `command` job. Whatever a command starts ends with it.
// Both throw kCancelled after a stop, and Error if the node fails.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/command/output_file.h"
#include "agent/command/results/results.h"
#include "core/job/resolved.h"
#include "platform/device/device.h"
#include "platform/system/confinement.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet::agent {

// Builds in the empty `folder`, with `environment` on top of the job's. Gives TRIAL_STATUS_OK with
// `compile_ms`, or the trial's failure.
[[nodiscard]] v1::Measurement BuildProgram(const ResolvedConfig& resolved,
                                           const v1::Measure& measure,
                                           std::map<std::string, std::string> environment,
                                           const Confinement& confinement,
                                           const std::filesystem::path& folder,
                                           const std::stop_token& stop);

// Sets the samples and what follows from them, or a bad_timing if one of them is implausible.
void SetSamples(std::span<const double> samples_ms, v1::Measurement& measurement);

// One finished run of a built program.
class ProgramRun {
 public:
  struct Options {
    const ResolvedConfig& resolved;
    std::filesystem::path folder;                    // As given to BuildProgram.
    std::map<std::string, std::string> environment;  // On top of the job's.
    const Confinement& confinement;
    Values given;  // The config and a workload.
    std::chrono::nanoseconds timeout;
    std::stop_token stop;

    const v1::Verify& verify;
    const BlobPaths& blobs;
    // The run whose outputs are right, where the job gives no files. Without one, this run's are.
    const ProgramRun* baseline;
    std::string baseline_name;  // For messages.
  };

  explicit ProgramRun(const Options& options);

  // What the run reported for one workload, or how it failed. `benchmark` is the job's pattern.
  [[nodiscard]] v1::Measurement MeasurementFor(const std::string& benchmark, const Values& workload,
                                               const Values& config) const;

  // Why its outputs would have passed even if they were wrong. Empty if they would not.
  [[nodiscard]] const std::string& blind_spot() const { return blind_spot_; }

  [[nodiscard]] std::chrono::nanoseconds wall_time() const { return wall_time_; }
  // False after a time-out or a kill from outside: another run may well end otherwise.
  [[nodiscard]] bool ended_by_itself() const { return ended_by_itself_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }  // Roughly what it keeps in memory.

 private:
  void CheckOutputs(const Options& options);
  // Nothing if it is not compared. Throws Failure if it is wrong.
  [[nodiscard]] std::optional<BlindSpot> CheckOutput(const Options& options, std::size_t index);

  v1::Measurement outcome_;
  std::optional<v1::Measurement> wrong_outputs_;
  std::vector<OutputFile> outputs_;  // As in the job. Only a baseline keeps them.
  std::string blind_spot_;
  std::string source_;  // Where the results were, for messages.
  std::vector<ProgramResult> results_;
  std::chrono::nanoseconds wall_time_{};
  bool ended_by_itself_ = false;
  std::uint64_t bytes_ = 0;
};

}  // namespace tunefleet::agent
