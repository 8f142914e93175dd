#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "agent/runner/worker_slot.h"
#include "agent/turns/device_lock.h"

namespace tunefleet::agent {

// A worker that keeps its context and its memory on a GPU between requests. It tells the node's
// other workers, programs and agents so, and ends when one of them needs the card to itself: for
// its memory, or because it is in exclusive-process mode.
class ResidentWorker {
 public:
  explicit ResidentWorker(WorkerOptions options) : slot_(std::move(options)) {}

  // Ends the worker if it has not been used since the last call. It never waits.
  void Tidy();

  // Hold this during the calls below, and while using slot().
  [[nodiscard]] std::unique_lock<Mutex> Use();

  // As WorkerSlot::Ask, for a request that opens a context on `device`. If it finds no room, it is
  // put to a fresh worker, once all the node's others have left the device.
  [[nodiscard]] Answer Ask(const Device& device, const StagedJob& job, worker::Request request,
                           const TimeLimits& limits, const std::stop_token& stop);

  // For those who ask slot() themselves. Waits while another has the card alone.
  void Enter(const Device& device, const std::stop_token& stop);

  // Ends the worker, and waits until all others have left the card. None returns before this use
  // is over, or Enter is called.
  void Clear(const Device& device, const std::stop_token& stop);

  void Release();

  [[nodiscard]] WorkerSlot& slot() { return slot_; }

 private:
  [[nodiscard]] DeviceLock* LockOf(const Device& device)
      REQUIRES(mutex_);  // Null if none is needed.
  void Hold(const Device& device, std::unique_ptr<DeviceLock::Turn> turn) REQUIRES(mutex_);
  void ReleaseIfAwaited() REQUIRES(mutex_);
  void Watch(const std::stop_token& stop);

  Mutex mutex_;
  std::condition_variable_any entered_;
  std::map<std::string, DeviceLock> locks_ GUARDED_BY(mutex_);  // By uuid, as is the next.
  std::map<std::string, std::unique_ptr<DeviceLock::Turn>> turns_ GUARDED_BY(mutex_);
  bool used_ GUARDED_BY(mutex_) = false;
  WorkerSlot slot_;  // It ends before the turns do.
  std::jthread watcher_;
};

}  // namespace tunefleet::agent
