#pragma once

#include <mutex>

// Clang checks which mutex guards what; scripts/lint turns that on. Abseil may have defined the
// same macros.
#ifdef __clang__
#define TUNEFLEET_THREADS(attribute) __attribute__((attribute))
#else
#define TUNEFLEET_THREADS(attribute)
#endif
#ifndef GUARDED_BY
#define GUARDED_BY(mutex) TUNEFLEET_THREADS(guarded_by(mutex))
#endif
// For a function, or a lambda, whose caller holds the mutex.
#define REQUIRES(mutex) TUNEFLEET_THREADS(requires_capability(mutex))

namespace tunefleet {

class TUNEFLEET_THREADS(capability("mutex")) Mutex {
 public:
  void lock() TUNEFLEET_THREADS(acquire_capability()) { mutex_.lock(); }
  bool try_lock() TUNEFLEET_THREADS(try_acquire_capability(true)) { return mutex_.try_lock(); }
  void unlock() TUNEFLEET_THREADS(release_capability()) { mutex_.unlock(); }

  // Tells the analysis what it cannot follow: a lock held through another name or object.
  void AssertHeld() const TUNEFLEET_THREADS(assert_capability()) {}

 private:
  std::mutex mutex_;
};

// Holds a mutex within a scope. To wait, pass the mutex itself to a std::condition_variable_any.
class TUNEFLEET_THREADS(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) TUNEFLEET_THREADS(acquire_capability(mutex)) : mutex_(mutex) {
    mutex_.lock();
  }
  ~MutexLock() TUNEFLEET_THREADS(release_capability()) { mutex_.unlock(); }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;

 private:
  Mutex& mutex_;
};

}  // namespace tunefleet
