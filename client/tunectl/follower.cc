#include "client/tunectl/follower.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <utility>

#include "client/connection/tuning_client.h"
#include "client/display/failures.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/local/local_server.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{200};
constexpr std::chrono::minutes kLongestOutage{10};

// Plain lines come at a tenth of the time spent so far, so that a long job's log stays short.
constexpr std::chrono::seconds kShortestPlainInterval{2};
constexpr std::chrono::seconds kLongestPlainInterval{300};

// Ending by the signal itself tells a shell to stop its loop or script as well.
[[noreturn]] void DieOf(int signal) {
  std::fflush(stdout);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace

Follower::Follower(Context& context, bool as_list)
    : context_(context),
      as_list_(as_list),
      ticker_([this](const std::stop_token& stop) { Tick(stop); }) {}

void Follower::Add(KnownJob job) {
  const MutexLock lock(mutex_);
  jobs_.push_back(std::move(job));
}

int Follower::Follow() {
  int exit_status = kExitDone;
  for (std::size_t index = 0; const std::optional<KnownJob> begun = Begin(index); ++index) {
    const KnownJob job = AwaitEnd(index, *begun);
    if (job.status.state() != v1::JOB_STATE_SUCCEEDED) exit_status = kExitFailed;
    if (context_.json) continue;
    Print((index == 0 ? "" : "\n") + JobReport(job, context_));
    std::fflush(stdout);
  }
  ticker_ = {};
  const MutexLock lock(mutex_);
  PrintAsJson();
  return exit_status;
}

std::optional<KnownJob> Follower::Begin(std::size_t index) {
  const MutexLock lock(mutex_);
  if (index == jobs_.size()) return std::nullopt;
  KnownJob& job = jobs_[index];
  label_ = jobs_.size() > 1 || !is_live_ ? fmt::format("job {}: ", job.status.id()) : "";
  started_at_ = plain_line_at_ = Clock::now();
  progress_.emplace(job.order);
  Take(job, v1::JobStatus(job.status));
  return job;
}

KnownJob Follower::AwaitEnd(std::size_t index, const KnownJob& begun) {
  bool is_explained = false;
  bool has_ended = HasEnded(begun.status);
  const auto on_status = [&](const v1::JobStatus& status) {
    {
      const MutexLock lock(mutex_);
      Take(jobs_[index], status);
    }
    has_ended = HasEnded(status);
    is_explained = is_explained || ExplainBadStart(status, begun.order);
  };
  while (!has_ended) {
    try {
      TuningClient(context_.Connect()).WatchJob(begun.status.id(), on_status, {});
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) throw;
      const MutexLock lock(mutex_);
      const bool is_hopeless = dynamic_cast<const LocalServerDown*>(&error) != nullptr ||
                               (lost_at_ && Clock::now() - *lost_at_ > kLongestOutage);
      if (is_hopeless) throw Error(error.code(), error.what() + ("\n" + HowToResume()));
      if (lost_at_) continue;
      lost_at_ = Clock::now();
      Say(fmt::format("{}; trying again", error.what()));
    }
  }
  const MutexLock lock(mutex_);
  if (!is_live_) Say(progress_->Line(std::chrono::system_clock::now()));
  progress_.reset();
  status_line_.Clear();
  return jobs_[index];
}

bool Follower::ExplainBadStart(const v1::JobStatus& status, std::span<const std::string> order) {
  const v1::TrialCounts& counts = status.trials();
  if (HasEnded(status) || counts.failed() == 0 ||
      counts.failed() < counts.measured() + counts.reused()) {
    return false;
  }
  v1::ListTrialsRequest request;
  request.set_job_id(status.id());
  request.set_failed_only(true);
  std::string first;
  TuningClient(context_.Connect()).ForEachTrial(request, [&](const v1::Trial& trial) {
    if (first.empty()) first = FailureText(trial, order);
  });
  if (first.empty()) return false;
  const MutexLock lock(mutex_);
  Say("no config has worked yet; " + first);
  return true;
}

void Follower::Take(KnownJob& job, const v1::JobStatus& status) {
  if (std::exchange(lost_at_, std::nullopt)) Say("the server is back");
  job.status = status;
  for (const std::string& line : progress_->Update(status, std::chrono::system_clock::now())) {
    Say(line);
  }
}

void Follower::Say(const std::string& line) {
  status_line_.Clear();
  Remark(label_ + line);
}

void Follower::Tick(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { signals_.Request(); });
  while (true) {
    const std::optional<int> signal = signals_.WaitUntil(DeadlineIn(kRedrawInterval));
    if (stop.stop_requested()) return;
    const MutexLock lock(mutex_);
    if (signal) {
      status_line_.Clear();
      if (const std::string how = HowToResume(); !how.empty()) Remark(how);
      if (!jobs_.empty()) PrintAsJson();
      DieOf(*signal);
    }
    if (progress_) ShowProgress();
  }
}

void Follower::ShowProgress() {
  const auto now = std::chrono::system_clock::now();
  if (is_live_) {
    const std::size_t width = StatusLine::Width();
    const std::string bar = lost_at_ ? "waiting for the server" : progress_->Bar(now, width);
    status_line_.Draw(OneLine(label_ + bar, width));
    return;
  }
  const auto interval = std::clamp<Clock::duration>((Clock::now() - started_at_) / 10,
                                                    kShortestPlainInterval, kLongestPlainInterval);
  if (lost_at_ || Clock::now() - plain_line_at_ < interval) return;
  const std::string line = progress_->Line(now);
  if (std::exchange(plain_line_, line) == line) return;
  plain_line_at_ = Clock::now();
  Say(line);
}

void Follower::PrintAsJson() const {
  if (context_.json) {
    PrintJson(as_list_ ? JobsJson(jobs_) : JobJson(jobs_.front().status, jobs_.front().order));
  }
}

std::string Follower::HowToResume() const {
  std::string text;
  for (const KnownJob& job : jobs_) {
    if (HasEnded(job.status)) continue;
    const std::string id = std::to_string(job.status.id());
    text += fmt::format(
        "{}Job {} has not been cancelled.\n  To follow it:           {}\n"
        "  To end with a winner:   {}\n  To stop it without one: {}",
        text.empty() ? "" : "\n", id, context_.CommandLine("watch " + id),
        context_.CommandLine("finish " + id), context_.CommandLine("cancel " + id));
  }
  return text;
}

}  // namespace tunefleet::client
