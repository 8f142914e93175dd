#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "agent/turns/device_lock.h"
#include "platform/device/device.h"

namespace tunefleet::agent {

// A worker keeps its context and its memory on a GPU while it is idle. This tells the node's other
// workers, programs and agents so, and ends the worker when one of them needs the card to itself:
// for its memory, or because it is in exclusive-process mode. Cards go by their uuids.
//
//   const auto in_use = presence.Use();
//   presence.Enter(uuid, stop);
//   ...the worker finds no room...
//   presence.Clear(uuid, stop);
class CardPresence {
 public:
  // `leave` ends the worker. It is called by Enter and Clear, or on another thread between uses.
  // With an empty `lock_folder`, nobody else is heeded.
  CardPresence(std::filesystem::path lock_folder, std::function<void()> leave);

  // Hold this while touching the worker, and for the calls below.
  [[nodiscard]] std::unique_lock<Mutex> Use();

  // Before the worker uses the card. Waits while another has it alone. Both throw kCancelled.
  void Enter(const std::string& uuid, const std::stop_token& stop);

  // Ends the worker, and waits until all others have left the card. None returns before this use
  // is over, or Enter is called.
  void Clear(const std::string& uuid, const std::stop_token& stop);

  // Ends the worker.
  void Leave();

  // The same, if it has not been used since the last call. This one needs no Use, and never waits.
  void LeaveIfUnused();

 private:
  [[nodiscard]] DeviceLock& LockOf(const std::string& uuid) REQUIRES(mutex_);
  void Hold(const std::string& uuid, std::unique_ptr<DeviceLock::Turn> turn) REQUIRES(mutex_);
  void LeaveIfAwaited() REQUIRES(mutex_);
  void Watch(const std::stop_token& stop);

  const std::filesystem::path lock_folder_;
  const std::function<void()> leave_;
  Mutex mutex_;
  std::condition_variable_any entered_;
  std::map<std::string, DeviceLock> locks_ GUARDED_BY(mutex_);
  std::map<std::string, std::unique_ptr<DeviceLock::Turn>> turns_ GUARDED_BY(mutex_);
  bool used_ GUARDED_BY(mutex_) = false;
  std::jthread watcher_;
};

// Waits until no whole program has the card, and keeps them off it. Those who would hold up others
// by waiting in CardPresence::Enter take this first.
class CardWithoutProgram {
 public:
  CardWithoutProgram(const std::filesystem::path& lock_folder, const std::string& uuid,
                     const std::stop_token& stop);

 private:
  DeviceLock lock_;
  std::unique_ptr<DeviceLock::Turn> turn_;
};

// For a program of which we cannot tell whether it found room. On a GPU, it waits until all workers
// have left the card, and keeps them off it.
class EmptyCard {
 public:
  EmptyCard(const std::filesystem::path& lock_folder, const Device& device,
            const std::stop_token& stop);

 private:
  std::deque<DeviceLock> locks_;
  std::vector<std::unique_ptr<DeviceLock::Turn>> turns_;
};

}  // namespace tunefleet::agent
