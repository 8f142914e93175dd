#include "agent/executor/compile_pool.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>

#include "agent/executor/timeline.h"

namespace tunefleet::agent {

CompilePool::CompilePool(int size, DeviceLock& cpu, const WorkerOptions& options)
    : size_(size), isolated_(options.confinement.isolation.is_on()), cpu_(cpu), semaphore_(size) {
  for (int i = 0; i < (isolated_ ? 2 * size : size); ++i) {
    idle_.push_back({&workers_.emplace_back(options), ""});
  }
}

CompileWorker& CompilePool::TakeWorkerFor(const std::string& job) {
  const MutexLock lock(mutex_);
  auto chosen = isolated_ ? std::ranges::find(idle_, job, &IdleWorker::job) : idle_.begin();
  if (chosen == idle_.end()) --chosen;
  CompileWorker& worker = *chosen->worker;
  idle_.erase(chosen);
  return worker;
}

v1::Measurement CompilePool::Run(const std::string& job, const Compilation& compile,
                                 const std::stop_token& stop) {
  const FairSemaphore::Permit permit(semaphore_, stop);
  const auto give_back = [&](CompileWorker* used) {
    const MutexLock lock(mutex_);
    idle_.push_front({used, job});
  };
  const std::unique_ptr<CompileWorker, decltype(give_back)> worker(&TakeWorkerFor(job), give_back);
  while (true) {
    const auto turn = cpu_.Take(DeviceLock::Mode::kShared, stop);
    const TimelineSpan span("compile");
    v1::Measurement outcome = compile(*worker);
    if (outcome.status() != v1::TRIAL_STATUS_TIMEOUT || !turn->Lapsed()) return outcome;
  }
}

void CompilePool::ForEach(std::size_t count, const std::function<void(std::size_t)>& task) const {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) task(index);
  };
  // One more than the cores, since a task may only be waiting for another lease's compilation.
  std::vector<std::future<void>> others;
  for (std::size_t threads = 1; threads < std::min(count, size_ + 1); ++threads) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

void CompilePool::Tidy() {
  for (CompileWorker& worker : workers_) worker.Tidy();
}

}  // namespace tunefleet::agent
