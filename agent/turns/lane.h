#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "agent/turns/device_lock.h"
#include "agent/turns/seats.h"

namespace tunefleet::agent {

// The way to one physical device. Timings pass one at a time, in order, and those that are ready
// together pass as a batch, in one turn of the node's lock. Thread-safe.
class Lane {
 public:
  // `compilers` is given for the CPU, where a batch begins only when the compilations that were
  // asked for before it are done: so all cores compile, and then none does.
  Lane(DeviceLock& lock, int batch_size, Seats* compilers);

  // Calls `timing` with the device to itself; and again if the process was frozen meanwhile, which
  // spoils times and time-outs. Throws what `timing` throws, or kCancelled.
  void Pass(const std::function<void()>& timing, const std::stop_token& stop);

 private:
  class Passage;

  void JoinBatch(const std::stop_token& stop);

  DeviceLock& lock_;
  const int batch_size_;
  Seats* const compilers_;
  Seats device_{1};

  std::mutex mutex_;
  int passages_ = 0;  // Threads in Pass.

  // These belong to whoever has the device's seat; to the mutex while nobody is in Pass.
  std::unique_ptr<DeviceLock::Turn> turn_;
  int left_in_batch_ = 0;
};

}  // namespace tunefleet::agent
