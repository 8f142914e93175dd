#include "agent/turns/fair_semaphore.h"

#include "core/base/error.h"

namespace tunefleet::agent {

FairSemaphore::Permit::Permit(FairSemaphore& semaphore, const std::stop_token& stop)
    : semaphore_(semaphore) {
  const MutexLock lock(semaphore_.mutex_);
  if (!stop.stop_requested() && semaphore_.free_ > 0) {
    --semaphore_.free_;
    return;
  }
  semaphore_.queue_.push_back(this);
  if (granted_.wait(semaphore_.mutex_, stop, [this] { return is_granted_; })) return;
  semaphore_.queue_.remove(this);
  throw Error(Error::Code::kCancelled, "stopped waiting for a turn");
}

FairSemaphore::Permit::~Permit() {
  const MutexLock lock(semaphore_.mutex_);
  if (semaphore_.queue_.empty()) {
    ++semaphore_.free_;
    return;
  }
  semaphore_.queue_.front()->is_granted_ = true;
  semaphore_.queue_.front()->granted_.notify_one();
  semaphore_.queue_.pop_front();
}

}  // namespace tunefleet::agent
