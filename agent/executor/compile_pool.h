#pragma once

#include <deque>
#include <functional>
#include <list>
#include <stop_token>
#include <string>

#include "agent/runner/compile_worker.h"
#include "agent/turns/device_lock.h"
#include "agent/turns/fair_semaphore.h"
#include "core/base/mutex.h"

namespace tunefleet::agent {

// The cores that compile. They stand still while any agent of the node times on the CPU.
// Thread-safe.
class CompilePool {
 public:
  using Compilation = std::function<v1::Measurement(CompileWorker&)>;

  CompilePool(int size, DeviceLock& cpu, const WorkerOptions& options);

  // Waits for a core, in order, and calls `compile` on this thread with a worker, if possible one
  // that has served `job` before. A time-out is tried again if this process was frozen meanwhile.
  [[nodiscard]] v1::Measurement Run(const std::string& job, const Compilation& compile,
                                    const std::stop_token& stop);

  // Calls `task` with 0 to count - 1, on enough threads to fill the pool. Throws what one throws.
  void ForEach(std::size_t count, const std::function<void(std::size_t)>& task) const;

  [[nodiscard]] FairSemaphore& semaphore() { return semaphore_; }

  // Ends the workers that have not been used since the last call.
  void Tidy();

 private:
  // An isolated worker starts afresh for another job, and loses its precompiled headers.
  struct IdleWorker {
    CompileWorker* worker;
    std::string job;  // The last that it served.
  };

  [[nodiscard]] CompileWorker& TakeWorkerFor(const std::string& job);

  const std::size_t size_;
  const bool isolated_;
  DeviceLock& cpu_;
  FairSemaphore semaphore_;
  std::deque<CompileWorker> workers_;  // Each starts its process on first use.
  Mutex mutex_;
  std::list<IdleWorker> idle_ GUARDED_BY(mutex_);  // The last used comes first.
};

}  // namespace tunefleet::agent
