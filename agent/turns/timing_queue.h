#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "agent/turns/device_lock.h"
#include "agent/turns/fair_semaphore.h"
#include "core/base/mutex.h"

namespace tunefleet::agent {

// The timings that wait for one physical device. They run one at a time, in order, and those that
// are ready together run as a batch, in one turn of the node's lock. Thread-safe.
class TimingQueue {
 public:
  // `compilers` is given for the CPU, where a batch begins only when the compilations that were
  // asked for before it are done: so all cores compile, and then none does.
  TimingQueue(DeviceLock& lock, int batch_size, FairSemaphore* compilers)
      : lock_(lock), batch_size_(batch_size), compilers_(compilers) {}

  // Calls `timing` with the device to itself; and again if the process was frozen meanwhile, which
  // spoils times and time-outs. Throws what `timing` throws, or kCancelled.
  void Run(const std::function<void()>& timing, const std::stop_token& stop);

 private:
  // It belongs to whoever has the device's permit, and ends when the last caller leaves.
  struct Batch {
    std::unique_ptr<DeviceLock::Turn> turn;
    int left = 0;
  };

  [[nodiscard]] std::shared_ptr<Batch> JoinBatch();

  DeviceLock& lock_;
  const int batch_size_;
  FairSemaphore* const compilers_;
  FairSemaphore device_{1};
  Mutex mutex_;
  std::weak_ptr<Batch> batch_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::agent
