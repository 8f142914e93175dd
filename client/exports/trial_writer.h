#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/job_status.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

// A job's trials in other tools' formats (docs/results.md).
namespace tunefleet::client {

struct ExportedPlace {
  std::string device;
  std::string toolkit;
  Values workload;

  friend auto operator<=>(const ExportedPlace&, const ExportedPlace&) = default;
};

struct ExportedJob {
  v1::JobStatus status;
  v1::Job job;
  std::vector<ExportedPlace> places;  // Those of the trials to come. At least one.
  std::vector<v1::Final> finals{};    // Only for CSV.
};

// Keeps only the text of the trials that it is given.
class TrialWriter {
 public:
  virtual ~TrialWriter() = default;

  // With its samples, if the format has a place for them.
  virtual void Add(const v1::Trial& trial) = 0;

  // The whole file. Called once, and last.
  [[nodiscard]] virtual std::string Finish() = 0;
};

// ReadRecordings gives back every config, status, message, time, sample and metric of these two.
[[nodiscard]] std::unique_ptr<TrialWriter> MakeT4Writer(const ExportedJob& job);
// For one place. Throws Error if a parameter has a name that a cache's records use themselves.
[[nodiscard]] std::unique_ptr<TrialWriter> MakeCacheWriter(const ExportedJob& job);

// Without samples, and with the winners and the finals' times. No cell that holds text can be taken
// for a formula.
[[nodiscard]] std::unique_ptr<TrialWriter> MakeCsvWriter(const ExportedJob& job);

}  // namespace tunefleet::client
