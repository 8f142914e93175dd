#include "agent/turns/fair_semaphore.h"

#include "core/base/error.h"

namespace tunefleet::agent {

FairSemaphore::Permit::Permit(FairSemaphore& semaphore, const std::stop_token& stop)
    : semaphore_(semaphore) {
  const MutexLock lock(semaphore_.mutex_);
  Waiter waiter;
  if (!stop.stop_requested() && !semaphore_.free_.empty()) {
    waiter.number = semaphore_.free_.back();
    semaphore_.free_.pop_back();
  } else {
    semaphore_.queue_.push_back(&waiter);
    waiter.granted.wait(semaphore_.mutex_, stop, [&] { return waiter.number.has_value(); });
    semaphore_.queue_.remove(&waiter);
  }
  if (!waiter.number) throw Error(Error::Code::kCancelled, "stopped waiting for a turn");
  number_ = *waiter.number;
}

FairSemaphore::Permit::~Permit() {
  const MutexLock lock(semaphore_.mutex_);
  if (semaphore_.queue_.empty()) {
    semaphore_.free_.push_back(number_);
    return;
  }
  Waiter& next = *semaphore_.queue_.front();
  semaphore_.queue_.pop_front();
  next.number = number_;
  next.granted.notify_one();
}

FairSemaphore::FairSemaphore(int count) {
  for (int number = count - 1; number >= 0; --number) free_.push_back(number);
}

}  // namespace tunefleet::agent
