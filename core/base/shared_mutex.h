#pragma once

#include <mutex>
#include <shared_mutex>

#include "core/base/mutex.h"

namespace tunefleet {

// For many readers or one writer. A steady stream of readers does not keep a writer out.
class TUNEFLEET_THREADS(capability("mutex")) SharedMutex {
  friend class ReaderLock;
  friend class WriterLock;

  std::mutex turnstile_;  // Readers pass through it, and a writer holds it.
  std::shared_mutex mutex_;
};

class TUNEFLEET_THREADS(scoped_lockable) ReaderLock {
 public:
  explicit ReaderLock(SharedMutex& mutex) TUNEFLEET_THREADS(acquire_shared_capability(mutex)) {
    const std::scoped_lock turn(mutex.turnstile_);
    lock_ = std::shared_lock(mutex.mutex_);
  }
  ~ReaderLock() TUNEFLEET_THREADS(release_capability()) = default;

 private:
  std::shared_lock<std::shared_mutex> lock_;
};

class TUNEFLEET_THREADS(scoped_lockable) WriterLock {
 public:
  explicit WriterLock(SharedMutex& mutex) TUNEFLEET_THREADS(acquire_capability(mutex))
      : turn_(mutex.turnstile_), lock_(mutex.mutex_) {}
  ~WriterLock() TUNEFLEET_THREADS(release_capability()) = default;

 private:
  std::scoped_lock<std::mutex> turn_;
  std::scoped_lock<std::shared_mutex> lock_;
};

}  // namespace tunefleet
