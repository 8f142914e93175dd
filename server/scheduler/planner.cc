#include "server/scheduler/planner.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/base/text.h"
#include "platform/logging/log_scope.h"
#include "platform/system/pause.h"
#include "server/scheduler/job_run.h"

namespace tunefleet::server {
namespace {

// News can be lost, so everything is also looked at this often.
constexpr std::chrono::seconds kPollPeriod(1);
constexpr std::chrono::seconds kServerLifetime(5);
constexpr std::chrono::milliseconds kPauseAfterFailure(250);
constexpr int kRestPerRoster = 4;
constexpr std::chrono::milliseconds kLongestRest(50);
constexpr int kFailuresBeforeGivingUp = 3;
constexpr std::chrono::minutes kFailuresAddUpWithin(10);

}  // namespace

struct Planner::Job {
  Tenure tenure;
  // Under the mutex.
  Clock::time_point due = Clock::now();
  bool busy = false;
  // Only the thread that made it busy may touch these.
  std::unique_ptr<JobRun> run{};
  int failures = 0;
  Clock::time_point last_failure{};
};

Planner::Planner(Database& database, std::string server_id, int threads)
    : database_(database), server_id_(std::move(server_id)) {
  threads_.emplace_back([this](const std::stop_token& stop) { KeepRoster(stop); });
  for (int count = 0; count < threads; ++count) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

Planner::~Planner() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  try {
    database_.Transact([&](Transaction& tx) { RemoveServer(tx, server_id_); });
  } catch (const Error& error) {
    spdlog::warn("other servers take over in a few seconds: {}", error.what());
  }
}

void Planner::Hear(const News& news) {
  const std::scoped_lock lock(mutex_);
  if (news.first == Topic::kRoster) {
    has_roster_news_ = true;
    roster_news_.notify_one();
  }
  const auto job = jobs_.find(news.second);
  if (news.first != Topic::kReported || job == jobs_.end()) return;
  job->second->due = std::min(job->second->due, Clock::now());
  ++changes_;
  job_due_.notify_one();
}

void Planner::KeepRoster(const std::stop_token& stop) {
  bool was_away = false;
  bool had_news = false;
  while (!stop.stop_requested()) {
    const Clock::time_point start = Clock::now();
    try {
      // The fleet is read last, so that it is no older than any job.
      auto [tenures, fleet] = database_.Transact([&](Transaction& tx) {
        RenewServer(tx, server_id_, kServerLifetime);
        std::vector<Tenure> ours = AdoptJobs(tx, server_id_);
        return std::pair(std::move(ours), FleetView::Read(tx, server_id_));
      });
      TakeRoster(std::move(fleet), tenures, had_news);
      if (std::exchange(was_away, false)) spdlog::info("the database is back");
    } catch (const Error& error) {
      if (!std::exchange(was_away, true)) spdlog::warn("tuning is paused: {}", error.what());
    }
    // While many agents come or go there is news all the time.
    Pause(stop, std::min<Clock::duration>((Clock::now() - start) * kRestPerRoster, kLongestRest));
    std::unique_lock lock(mutex_);
    roster_news_.wait_for(lock, stop, kPollPeriod, [this] { return has_roster_news_; });
    had_news = std::exchange(has_roster_news_, false);
  }
}

void Planner::TakeRoster(FleetView fleet, const std::vector<Tenure>& tenures, bool had_news) {
  std::map<std::int64_t, std::shared_ptr<Job>> jobs;  // Those that are gone die outside the lock.
  const std::scoped_lock lock(mutex_);
  // News with as many jobs as before, or more, may only be about a new one.
  const bool wakes_all =
      !fleet_ || fleet_->groups != fleet.groups || (had_news && tenures.size() < jobs_.size());
  fleet_ = std::make_shared<const FleetView>(std::move(fleet));
  for (const Tenure& tenure : tenures) {
    const auto known = jobs_.find(tenure.job_id);
    const bool is_known = known != jobs_.end() && known->second->tenure.epoch == tenure.epoch;
    const auto& job = jobs[tenure.job_id] =
        is_known ? known->second : std::make_shared<Job>(Job{.tenure = tenure});
    if (wakes_all) job->due = std::min(job->due, Clock::now());
  }
  jobs_.swap(jobs);
  ++changes_;
  job_due_.notify_all();
}

std::shared_ptr<Planner::Job> Planner::FindNextDue() const {
  std::shared_ptr<Job> next;
  for (const auto& [id, job] : jobs_) {
    if (!job->busy && (!next || job->due < next->due)) next = job;
  }
  return next;
}

void Planner::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const std::shared_ptr<Job> job = FindNextDue();
    if (!job || job->due > Clock::now()) {
      const Clock::time_point until = job ? job->due : Clock::now() + kPollPeriod;
      job_due_.wait_until(lock, stop, until, [this, seen = changes_] { return changes_ != seen; });
      continue;
    }
    job->busy = true;
    job->due = Clock::time_point::max();
    const std::shared_ptr<const FleetView> fleet = fleet_;
    lock.unlock();
    const Clock::time_point next = StepJob(*job, *fleet);
    lock.lock();
    job->busy = false;
    job->due = std::min({job->due, next, Clock::now() + kPollPeriod});
  }
}

Planner::Clock::time_point Planner::StepJob(Job& job, const FleetView& fleet) {
  const LogScope scope({.job = job.tenure.job_id});
  try {
    if (!job.run && job.tenure.epoch > 1) spdlog::info("taking job {} over", job.tenure.job_id);
    if (!job.run) job.run = std::make_unique<JobRun>(database_, job.tenure);
    const std::optional<Clock::time_point> next = job.run->Step(fleet);
    if (!next) spdlog::info("job {} has ended", job.tenure.job_id);
    return next.value_or(Clock::time_point::max());
  } catch (const Error& error) {
    job.run.reset();
    const Error::Code code = error.code();
    if (code == Error::Code::kInternal || code == Error::Code::kInvalidArgument) {
      BlameJob(job, error.what());
    }
  } catch (const std::exception& error) {
    job.run.reset();
    BlameJob(job, error.what());
  }
  return Clock::now() + kPauseAfterFailure;
}

void Planner::BlameJob(Job& job, const std::string& cause) {
  spdlog::error("planning job {}: {}", job.tenure.job_id, cause);
  if (Clock::now() - std::exchange(job.last_failure, Clock::now()) > kFailuresAddUpWithin)
    job.failures = 0;
  if (++job.failures < kFailuresBeforeGivingUp) return;
  try {
    TransactUnder(database_, job.tenure, [&](Transaction& tx) {
      StopJob(tx, job.tenure.job_id, v1::JOB_STATE_FAILED,
              "the server cannot plan this job: " + CleanText(cause, 2000));
    });
  } catch (const Error& error) {
    spdlog::error("ending job {}: {}", job.tenure.job_id, error.what());
  }
}

}  // namespace tunefleet::server
