#pragma once

#include <condition_variable>
#include <list>
#include <stop_token>

#include "core/base/mutex.h"

namespace tunefleet::agent {

// Permits that threads get in the order in which they ask. Thread-safe.
class FairSemaphore {
 public:
  // Waits for a permit and holds it. Throws Error (kCancelled) if `stop` comes first.
  class Permit {
   public:
    Permit(FairSemaphore& semaphore, const std::stop_token& stop);
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

   private:
    FairSemaphore& semaphore_;
    std::condition_variable_any granted_;
    bool is_granted_ = false;
  };

  explicit FairSemaphore(int count) : free_(count) {}

 private:
  Mutex mutex_;
  int free_ GUARDED_BY(mutex_);
  std::list<Permit*> queue_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::agent
