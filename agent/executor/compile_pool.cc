#include "agent/executor/compile_pool.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "agent/executor/timeline.h"

namespace tunefleet::agent {

CompilePool::CompilePool(int size, DeviceLock& cpu, const WorkerOptions& options)
    : cpu_(cpu), semaphore_(size) {
  for (int i = 0; i < size; ++i) workers_.emplace_back(options);
}

v1::Measurement CompilePool::Run(const Compilation& compile, const std::stop_token& stop) {
  const FairSemaphore::Permit permit(semaphore_, stop);
  while (true) {
    const auto turn = cpu_.Take(DeviceLock::Mode::kShared, stop);
    const TimelineSpan span("compile");
    v1::Measurement outcome = compile(workers_[permit.number()]);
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
  for (std::size_t threads = 1; threads < std::min(count, workers_.size() + 1); ++threads) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

void CompilePool::Tidy() {
  for (CompileWorker& worker : workers_) worker.Tidy();
}

}  // namespace tunefleet::agent
