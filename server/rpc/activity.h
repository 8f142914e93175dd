#pragma once

#include <atomic>
#include <chrono>

namespace tunefleet::server {

// When clients last needed the server. Agents do not count. Thread-safe.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  // Lasts as long as one call.
  class Call {
   public:
    explicit Call(Activity& activity) : activity_(activity) { ++activity_.calls_; }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      activity_.last_end_ = Clock::now();
      --activity_.calls_;
    }

   private:
    Activity& activity_;
  };

  [[nodiscard]] Clock::duration IdleTime() const {
    return calls_ > 0 ? Clock::duration::zero() : Clock::now() - last_end_.load();
  }

 private:
  std::atomic<int> calls_ = 0;
  std::atomic<Clock::time_point> last_end_ = Clock::now();
};

}  // namespace tunefleet::server
