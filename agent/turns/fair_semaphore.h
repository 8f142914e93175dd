#pragma once

#include <condition_variable>
#include <list>
#include <stop_token>
#include <vector>

#include "core/base/mutex.h"

namespace tunefleet::agent {

// Numbered permits that threads get in the order in which they ask. Thread-safe.
class FairSemaphore {
 public:
  // Waits for a permit and holds it. Throws Error (kCancelled) if `stop` comes first.
  class Permit {
   public:
    Permit(FairSemaphore& semaphore, const std::stop_token& stop);
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

    [[nodiscard]] int number() const { return number_; }  // From 0.

   private:
    FairSemaphore& semaphore_;
    std::condition_variable_any granted_;
    int number_ = -1;
  };

  // The permit that was free last is given out first, so that few are used when few will do.
  explicit FairSemaphore(int count);

 private:
  Mutex mutex_;
  std::vector<int> free_ GUARDED_BY(mutex_);
  std::list<Permit*> queue_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::agent
