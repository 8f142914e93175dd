#pragma once

#include <chrono>

namespace tunefleet::server {

using Instant = std::chrono::steady_clock::time_point;

// All that the scheduler knows of time, apart from what the database tells it. Its threads look at
// least once a second, so a test may put it forward. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant Now() const { return std::chrono::steady_clock::now(); }
};

}  // namespace tunefleet::server
