#pragma once

#include <deque>
#include <functional>
#include <stop_token>

#include "agent/runner/compile_worker.h"
#include "agent/turns/device_lock.h"
#include "agent/turns/fair_semaphore.h"

namespace tunefleet::agent {

// The cores that compile. They stand still while any agent of the node times on the CPU.
// Thread-safe.
class CompilePool {
 public:
  using Compilation = std::function<v1::Measurement(CompileWorker&)>;

  CompilePool(int size, DeviceLock& cpu, const WorkerOptions& options);

  // Waits for a core, in order, and calls `compile` on this thread with that core's worker. A
  // time-out is tried again if this process was frozen meanwhile.
  [[nodiscard]] v1::Measurement Run(const Compilation& compile, const std::stop_token& stop);

  // Calls `task` with 0 to count - 1, on enough threads to fill the pool. Throws what one throws.
  void ForEach(std::size_t count, const std::function<void(std::size_t)>& task) const;

  [[nodiscard]] FairSemaphore& semaphore() { return semaphore_; }

  // Ends the workers that have not been used since the last call.
  void Tidy();

 private:
  DeviceLock& cpu_;
  FairSemaphore semaphore_;
  std::deque<CompileWorker> workers_;  // One for each permit.
};

}  // namespace tunefleet::agent
