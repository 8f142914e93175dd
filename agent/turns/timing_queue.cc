#include "agent/turns/timing_queue.h"

#include <optional>

namespace tunefleet::agent {

// The last thread to leave the queue gives the device back to the node.
class TimingQueue::Caller {
 public:
  explicit Caller(TimingQueue& timings) : timings_(timings) {
    const MutexLock lock(timings_.mutex_);
    ++timings_.callers_;
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    const MutexLock lock(timings_.mutex_);
    if (--timings_.callers_ == 0) timings_.turn_.reset();
  }

 private:
  TimingQueue& timings_;
};

TimingQueue::TimingQueue(DeviceLock& lock, int batch_size, FairSemaphore* compilers)
    : lock_(lock), batch_size_(batch_size), compilers_(compilers) {}

void TimingQueue::Run(const std::function<void()>& timing, const std::stop_token& stop) {
  const Caller caller(*this);
  const FairSemaphore::Permit permit(device_, stop);
  for (bool spoiled = true; spoiled; spoiled = turn_->Lapsed()) {
    JoinBatch(stop);
    timing();
  }
}

void TimingQueue::JoinBatch(const std::stop_token& stop) {
  if (!turn_ || left_in_batch_ == 0 || turn_->Lapsed()) {
    turn_.reset();
    std::optional<FairSemaphore::Permit> behind_compilations;
    if (compilers_ != nullptr) behind_compilations.emplace(*compilers_, stop);
    turn_ = lock_.Take(DeviceLock::Mode::kExclusive, stop);
    left_in_batch_ = batch_size_;
  }
  --left_in_batch_;
}

}  // namespace tunefleet::agent
