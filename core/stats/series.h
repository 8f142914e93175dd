#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

namespace tunefleet {

// A run this long is hardly slowed by cold caches, and costs too much to repeat without need.
inline constexpr double kLongRunMs = 20;

// The runs of one config, told apart into warm-up and samples. Warm-up ends with the first run that
// is not clearly faster than all before it, once there have been five runs or 5 ms of them.
class Series {
 public:
  // Warm-up lasts at least `ramp_ms`, for a device whose clocks have to come up.
  explicit Series(double ramp_ms = 0) : ramp_ms_(ramp_ms) {}

  // `time_ms` is what the timer said; `cost_ms` is how long the run kept us waiting.
  void Add(double time_ms, double cost_ms);

  // A run whose time cannot be used. The first few cost nothing, or one dip of the clock could use
  // up a slow kernel's time.
  void AddDropped(double cost_ms);

  // In the order taken. Until warm-up ends, the fastest run stands in for them.
  [[nodiscard]] std::span<const double> samples() const;

  [[nodiscard]] bool warm() const { return !samples_.empty(); }
  [[nodiscard]] std::size_t runs() const { return runs_; }  // With warm-up, without dropped ones.
  [[nodiscard]] std::size_t dropped() const { return dropped_; }
  [[nodiscard]] double fastest_ms() const { return fastest_ms_; }
  [[nodiscard]] double cost_ms() const { return cost_ms_; }  // Of all runs together.

 private:
  double ramp_ms_;
  std::vector<double> samples_;
  std::size_t runs_ = 0;
  std::size_t dropped_ = 0;
  double fastest_ms_ = std::numeric_limits<double>::infinity();
  double cost_ms_ = 0;
};

}  // namespace tunefleet
