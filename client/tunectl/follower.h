#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "client/display/progress.h"
#include "client/tunectl/context.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/status_line.h"
#include "core/base/mutex.h"
#include "platform/system/signals.h"

namespace tunefleet::client {

// Waits for jobs and shows their progress on stderr: a live bar on a terminal, else plain lines.
// For as long as it lives, SIGINT and SIGTERM end the program with a word on how to watch or end
// the jobs, which go on.
class Follower {
 public:
  // With --json, `as_list` chooses between a list of the jobs and the only job by itself.
  Follower(Context& context, bool as_list);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  void Add(KnownJob job);

  // Follows each job to its end, also through a restart of the server, and prints its report.
  // Returns the exit status. Throws Error if the server stays away.
  [[nodiscard]] int Follow();

 private:
  using Clock = std::chrono::steady_clock;

  // Of the job at this place in `jobs_`: as it is now, unless there is none, and at its end.
  [[nodiscard]] std::optional<KnownJob> Begin(std::size_t index);
  [[nodiscard]] KnownJob AwaitEnd(std::size_t index, const KnownJob& begun);
  // When all that has been tried has failed, says why at once and returns true.
  bool ExplainBadStart(const v1::JobStatus& status, std::span<const std::string> order);
  void Tick(const std::stop_token& stop);

  void Take(KnownJob& job, const v1::JobStatus& status) REQUIRES(mutex_);
  void Say(const std::string& line) REQUIRES(mutex_);
  void ShowProgress() REQUIRES(mutex_);
  void PrintAsJson() const REQUIRES(mutex_);
  [[nodiscard]] std::string HowToResume() const REQUIRES(mutex_);

  Context& context_;
  const bool as_list_;
  const bool is_live_ = StatusLine::IsPossible();
  StopSignals signals_;

  Mutex mutex_;
  std::vector<KnownJob> jobs_ GUARDED_BY(mutex_);
  std::optional<Progress> progress_ GUARDED_BY(mutex_);  // Of the job that is being followed.
  std::string label_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> lost_at_ GUARDED_BY(mutex_);  // While the server is away.
  StatusLine status_line_ GUARDED_BY(mutex_);
  Clock::time_point started_at_ GUARDED_BY(mutex_);
  Clock::time_point plain_line_at_ GUARDED_BY(mutex_);
  std::string plain_line_ GUARDED_BY(mutex_);

  std::jthread ticker_;
};

}  // namespace tunefleet::client
