#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "agent/runner/staged_job.h"
#include "agent/runner/time_limits.h"
#include "agent/runner/worker_process.h"

namespace tunefleet::agent {

using Environment = std::map<std::string, std::string>;

// A place for one worker, which is started when it is needed and replaced when it has to be. Not
// thread-safe. Its methods throw only kCancelled.
class WorkerSlot {
 public:
  explicit WorkerSlot(WorkerOptions options) : options_(std::move(options)) {}

  // Later requests go to a worker that was started with these variables as well.
  void Use(const Environment& environment);

  // Adds `job` to the request if the worker lacks it; an isolated one serves a single job. If the
  // worker ends, or cannot be started, the reply's measurement says so.
  [[nodiscard]] Answer AskOnce(const StagedJob* job, worker::Request request,
                               const TimeLimits& limits, const std::stop_token& stop);

  // The same, but after an ending that may not be the request's fault, it asks a fresh worker.
  [[nodiscard]] Answer Ask(const StagedJob* job, worker::Request request, const TimeLimits& limits,
                           const std::stop_token& stop);

  [[nodiscard]] bool running() const { return process_.has_value(); }
  [[nodiscard]] const WorkerOptions& options() const { return options_; }

  void Park();  // See WorkerProcess.
  void Release();

 private:
  WorkerOptions options_;
  Environment environment_;
  std::optional<WorkerProcess> process_;
  std::string job_digest_;            // Of the job that the worker has.
  std::string backend_;               // Of its first request.
  std::filesystem::path pocl_cache_;  // The one that it uses.
};

// How often one request is repeated because its worker was killed from outside.
inline constexpr int kMostOutsideKills = 3;

}  // namespace tunefleet::agent
