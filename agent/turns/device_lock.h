#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string_view>
#include <thread>

#include "core/base/mutex.h"
#include "platform/system/fd.h"

namespace tunefleet::agent {

// The first of /run/lock, /dev/shm and /tmp that everyone may write to, so that all of a node's
// users find the same one.
[[nodiscard]] std::filesystem::path DefaultLockFolder();

// Makes the threads and agents of a node take turns on one physical device, in the order in which
// they asked. A turn ends with its process, and is passed over while its process is frozen.
// Thread-safe, and must outlive its turns.
//
// The lock file stays empty. A turn is a byte-range lock on it: where the range starts is the place
// in the queue, and its length is the time at which the owner last showed life.
class DeviceLock {
 public:
  enum class Mode : std::uint8_t { kShared, kExclusive };

  class Turn {
   public:
    Turn(DeviceLock& lock, Mode mode);  // For Take.
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // True if this process was frozen for so long that others may have used the device meanwhile.
    [[nodiscard]] bool Lapsed() const;

    // True if somebody is waiting for it to end.
    [[nodiscard]] bool Awaited() const;

   private:
    friend class DeviceLock;

    // These need the lock's mutex.
    [[nodiscard]] bool LapsedAt(std::chrono::milliseconds now) const REQUIRES(lock_.mutex_);
    [[nodiscard]] bool TryToBegin();
    void ShowLife();

    DeviceLock& lock_;
    Mode mode_;
    Fd file_;
    std::optional<std::int64_t> place_ GUARDED_BY(lock_.mutex_);
    std::chrono::milliseconds last_life_ GUARDED_BY(lock_.mutex_){};
  };

  // An owner counts as frozen after `patience`. Throws Error if the lock file cannot be opened.
  DeviceLock(const std::filesystem::path& folder, std::string_view uuid,
             std::chrono::milliseconds patience = std::chrono::seconds(5));

  // Waits for a turn. Throws Error (kCancelled) if `stop` comes first.
  [[nodiscard]] std::unique_ptr<Turn> Take(Mode mode, const std::stop_token& stop);

  // Null if it would have to wait.
  [[nodiscard]] std::unique_ptr<Turn> TryTake(Mode mode);

 private:
  void KeepTurnsAlive(const std::stop_token& stop);

  const std::filesystem::path path_;
  const std::chrono::milliseconds patience_;
  Mutex mutex_;
  std::condition_variable_any turn_ended_;
  std::condition_variable_any heartbeat_needed_;
  std::set<Turn*> turns_ GUARDED_BY(mutex_);
  bool heartbeat_asleep_ GUARDED_BY(mutex_) = false;
  std::jthread heartbeat_;
};

}  // namespace tunefleet::agent
