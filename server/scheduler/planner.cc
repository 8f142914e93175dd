#include "server/scheduler/planner.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/base/text.h"
#include "platform/logging/log_scope.h"
#include "platform/system/pause.h"
#include "server/scheduler/job_run.h"

namespace tunefleet::server {
namespace {

// News can be lost, so jobs and fleet are also read this often.
constexpr std::chrono::nanoseconds kPollPeriod = std::chrono::seconds(1);
constexpr std::chrono::seconds kServerLifetime(5);
constexpr std::chrono::milliseconds kPauseAfterFailure(250);
constexpr int kRestPerRead = 4;
constexpr std::chrono::nanoseconds kLongestRest = std::chrono::milliseconds(200);
// Between jobs that become due together, so that thousands do not hold up those with reports.
constexpr std::chrono::microseconds kSpacing(500);
constexpr int kFailuresBeforeGivingUp = 3;
constexpr std::chrono::minutes kFailuresAddUpWithin(10);

}  // namespace

struct Planner::Job {
  JobFence fence;
  // Under the mutex.
  Instant due = Instant::max();
  bool busy = false;
  // Only the thread that made it busy may touch these.
  std::unique_ptr<JobRun> run{};
  std::unique_ptr<JobRun> failed_run{};  // Keeps its admission until a new run has asked.
  int failures = 0;
  Instant last_failure{};
};

Planner::Planner(Database& database, const Clock& clock, std::string server_id, int threads)
    : database_(database),
      clock_(clock),
      server_id_(std::move(server_id)),
      admission_([this](std::int64_t id) {
        const MutexLock lock(mutex_);
        Schedule(id, clock_.Now());
      }) {
  threads_.emplace_back([this](const std::stop_token& stop) { FollowDatabase(stop); });
  for (int count = 0; count < threads; ++count) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

Planner::~Planner() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  const Jobs removed = std::exchange(jobs_, {});
  try {
    database_.Transact([&](Transaction& tx) { RemoveServer(tx, server_id_); });
  } catch (const Error& error) {
    spdlog::warn("other servers take over in a few seconds: {}", error.what());
  }
}

void Planner::Hear(const News& news) {
  const auto [topic, id] = news;
  Jobs removed;
  const MutexLock lock(mutex_);
  if (topic == Topic::kReported) Schedule(id, clock_.Now());
  if (topic == Topic::kEnded) RemoveJob(id, removed);
  if (topic == Topic::kSubmitted) submitted_.push_back(id);
  if (topic == Topic::kFleet) fleet_changed_ = true;
  if (topic == Topic::kSubmitted || topic == Topic::kFleet) news_came_.notify_one();
}

void Planner::FollowDatabase(const std::stop_token& stop) {
  bool was_away = false;
  for (Instant next_poll; !stop.stop_requested();) {
    std::vector<std::int64_t> submitted;
    bool reads_all = false;
    {
      const MutexLock lock(mutex_);
      news_came_.wait_for(mutex_, stop, std::min(next_poll - clock_.Now(), kPollPeriod),
                          [this]()
                              REQUIRES(mutex_) { return fleet_changed_ || !submitted_.empty(); });
      submitted.swap(submitted_);
      reads_all = std::exchange(fleet_changed_, false) || !fleet_ || clock_.Now() >= next_poll;
    }
    const Instant start = clock_.Now();
    try {
      if (reads_all) {
        next_poll = start + kPollPeriod;
        ReadAll();
      } else {
        const std::vector<JobFence> fences = database_.Transact(
            [&](Transaction& tx) { return AdoptNewJobs(tx, server_id_, submitted); });
        const MutexLock lock(mutex_);
        AddJobs(fences);
      }
      if (std::exchange(was_away, false)) spdlog::info("the database is back");
    } catch (const std::exception& error) {
      if (!std::exchange(was_away, true)) spdlog::warn("tuning is paused: {}", error.what());
    }
    // While many agents or jobs come there is news all the time.
    Pause(stop, std::min((clock_.Now() - start) * kRestPerRead, kLongestRest));
  }
}

void Planner::ReadAll() {
  // The fleet is read last, so that it is no older than any job.
  auto [fences, fleet] = database_.Transact([&](Transaction& tx) {
    RenewServer(tx, server_id_, kServerLifetime);
    std::vector<JobFence> ours = AdoptJobs(tx, server_id_);
    return std::pair(std::move(ours), FleetView::Read(tx, server_id_));
  });
  Jobs removed;
  const MutexLock lock(mutex_);
  const bool has_changed = !fleet_ || fleet_->groups != fleet.groups;
  fleet_ = std::make_shared<const FleetView>(std::move(fleet));
  Instant due = clock_.Now();
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const JobFence fence = next++->second->fence;
    if (!std::ranges::binary_search(fences, fence)) {
      RemoveJob(fence.job_id, removed);
    } else if (has_changed) {
      Schedule(fence.job_id, due += kSpacing);
    }
  }
  AddJobs(fences);
}

void Planner::AddJobs(const std::vector<JobFence>& fences) {
  Instant due = clock_.Now();
  for (const JobFence& fence : fences) {
    if (jobs_.contains(fence.job_id)) continue;
    jobs_[fence.job_id] = std::make_shared<Job>(Job{.fence = fence});
    Schedule(fence.job_id, std::exchange(due, due + kSpacing));
  }
}

void Planner::RemoveJob(std::int64_t id, Jobs& removed) {
  if (const auto job = jobs_.find(id); job != jobs_.end()) {
    due_.erase({job->second->due, id});
    removed.insert(jobs_.extract(job));
  }
  if (const auto twins = waiting_for_twin_.extract(id)) {
    for (const std::int64_t twin : twins.mapped()) Schedule(twin, clock_.Now());
  }
}

void Planner::Schedule(std::int64_t id, Instant due) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end() || due >= found->second->due) return;
  Job& job = *found->second;
  due_.erase({std::exchange(job.due, due), id});
  if (job.busy) return;
  due_.emplace(due, id);
  due_changed_.notify_one();
}

std::shared_ptr<Planner::Job> Planner::AwaitDueJob(const std::stop_token& stop) {
  const auto first_due = [this]() REQUIRES(mutex_) {
    return due_.empty() ? Instant::max() : due_.begin()->first;
  };
  while (!stop.stop_requested()) {
    const Instant due = first_due();
    if (due <= clock_.Now()) {
      const std::shared_ptr<Job> job = jobs_.at(due_.extract(due_.begin()).value().second);
      job->due = Instant::max();
      job->busy = true;
      if (!due_.empty()) due_changed_.notify_one();
      return job;
    }
    due_changed_.wait_for(mutex_, stop, std::min(due - clock_.Now(), kPollPeriod),
                          [&]() REQUIRES(mutex_) { return first_due() != due; });
  }
  return nullptr;
}

void Planner::Work(const std::stop_token& stop) {
  while (true) {
    std::shared_ptr<Job> job;
    std::shared_ptr<const FleetView> fleet;
    {
      const MutexLock lock(mutex_);
      job = AwaitDueJob(stop);
      fleet = fleet_;
    }
    if (!job) return;
    Instant next = StepJob(*job, *fleet, stop);
    const std::int64_t id = job->fence.job_id;
    const MutexLock lock(mutex_);
    job->busy = false;
    if (const std::optional<std::int64_t> twin = job->run ? job->run->twin() : std::nullopt) {
      // The twin may have ended during the step, so the job looks once more.
      if (waiting_for_twin_[*twin].insert(id).second) next = clock_.Now();
    }
    Schedule(id, std::min(next, std::exchange(job->due, Instant::max())));
  }
}

Instant Planner::StepJob(Job& job, const FleetView& fleet, const std::stop_token& stop) {
  const LogScope scope({.job = job.fence.job_id});
  try {
    if (!job.run && job.fence.epoch > 1) spdlog::info("taking job {} over", job.fence.job_id);
    if (!job.run) job.run = std::make_unique<JobRun>(database_, clock_, admission_, job.fence);
    const Instant next = job.run->Step(fleet);
    job.failed_run.reset();
    return next;
  } catch (const std::exception& caught) {
    if (!job.failed_run) job.failed_run = std::move(job.run);
    job.run.reset();
    const Error::Code code = AsError(caught).code();
    if (code == Error::Code::kCancelled) return clock_.Now() + kPollPeriod;
    if (code == Error::Code::kInternal || code == Error::Code::kInvalidArgument) {
      BlameJob(job, caught.what());
    }
  }
  Pause(stop, kPauseAfterFailure);  // Or an outage would be met by every job in the queue.
  return clock_.Now();
}

void Planner::BlameJob(Job& job, const std::string& cause) {
  spdlog::error("planning job {}: {}", job.fence.job_id, cause);
  const Instant now = clock_.Now();
  if (now - std::exchange(job.last_failure, now) > kFailuresAddUpWithin) job.failures = 0;
  if (++job.failures < kFailuresBeforeGivingUp) return;
  try {
    TransactFenced(database_, job.fence, [&](Transaction& tx) {
      StopJob(tx, job.fence.job_id, v1::JOB_STATE_FAILED,
              "the server cannot plan this job: " + CleanText(cause, 2000));
    });
  } catch (const std::exception& error) {
    spdlog::error("ending job {}: {}", job.fence.job_id, error.what());
  }
}

}  // namespace tunefleet::server
