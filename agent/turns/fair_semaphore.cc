#include "agent/turns/fair_semaphore.h"

#include "core/base/error.h"

namespace tunefleet::agent {

FairSemaphore::Permit::Permit(FairSemaphore& semaphore, const std::stop_token& stop)
    : semaphore_(semaphore) {
  const MutexLock lock(semaphore_.mutex_);
  if (!stop.stop_requested() && !semaphore_.free_.empty()) {
    number_ = semaphore_.free_.back();
    semaphore_.free_.pop_back();
    return;
  }
  semaphore_.queue_.push_back(this);
  if (granted_.wait(semaphore_.mutex_, stop, [this] { return number_ >= 0; })) return;
  semaphore_.queue_.remove(this);
  throw Error(Error::Code::kCancelled, "stopped waiting for a turn");
}

FairSemaphore::Permit::~Permit() {
  const MutexLock lock(semaphore_.mutex_);
  if (semaphore_.queue_.empty()) {
    semaphore_.free_.push_back(number_);
    return;
  }
  semaphore_.queue_.front()->number_ = number_;
  semaphore_.queue_.front()->granted_.notify_one();
  semaphore_.queue_.pop_front();
}

FairSemaphore::FairSemaphore(int count) {
  for (int number = count - 1; number >= 0; --number) free_.push_back(number);
}

}  // namespace tunefleet::agent
