#include "agent/turns/timing_queue.h"

#include <optional>

namespace tunefleet::agent {

std::shared_ptr<TimingQueue::Batch> TimingQueue::JoinBatch() {
  const MutexLock lock(mutex_);
  std::shared_ptr<Batch> batch = batch_.lock();
  if (!batch) batch_ = batch = std::make_shared<Batch>();
  return batch;
}

void TimingQueue::Run(const std::function<void()>& timing, const std::stop_token& stop) {
  const std::shared_ptr<Batch> batch = JoinBatch();
  const FairSemaphore::Permit permit(device_, stop);
  do {
    if (!batch->turn || batch->left == 0 || batch->turn->Lapsed()) {
      batch->turn.reset();
      std::optional<FairSemaphore::Permit> behind_compilations;
      if (compilers_ != nullptr) behind_compilations.emplace(*compilers_, stop);
      *batch = {lock_.Take(DeviceLock::Mode::kExclusive, stop), batch_size_};
    }
    --batch->left;
    timing();
  } while (batch->turn->Lapsed());
}

}  // namespace tunefleet::agent
