#include "agent/turns/lane.h"

#include <optional>

namespace tunefleet::agent {

// The last thread to leave the lane gives the device back to the node.
class Lane::Passage {
 public:
  explicit Passage(Lane& lane) : lane_(lane) {
    const std::scoped_lock guard(lane_.mutex_);
    ++lane_.passages_;
  }
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  ~Passage() {
    const std::scoped_lock guard(lane_.mutex_);
    if (--lane_.passages_ == 0) lane_.turn_.reset();
  }

 private:
  Lane& lane_;
};

Lane::Lane(DeviceLock& lock, int batch_size, Seats* compilers)
    : lock_(lock), batch_size_(batch_size), compilers_(compilers) {}

void Lane::Pass(const std::function<void()>& timing, const std::stop_token& stop) {
  const Passage passage(*this);
  const Seats::Seat seat(device_, stop);
  for (bool spoiled = true; spoiled; spoiled = turn_->Lapsed()) {
    JoinBatch(stop);
    timing();
  }
}

void Lane::JoinBatch(const std::stop_token& stop) {
  if (!turn_ || left_in_batch_ == 0 || turn_->Lapsed()) {
    turn_.reset();
    std::optional<Seats::Seat> behind_compilations;
    if (compilers_ != nullptr) behind_compilations.emplace(*compilers_, stop);
    turn_ = lock_.Take(DeviceLock::Mode::kExclusive, stop);
    left_in_batch_ = batch_size_;
  }
  --left_in_batch_;
}

}  // namespace tunefleet::agent
