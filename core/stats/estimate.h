#pragma once

#include <span>

namespace tunefleet {

// No launch is quicker, so a timer that says less is broken.
inline constexpr double kShortestTimeMs = 1e-4;

// False for zero, a negative value, NaN, infinity, and less than kShortestTimeMs.
[[nodiscard]] bool IsPlausibleTime(double time_ms);

// A median and its 95% confidence interval.
struct Estimate {
  double median = 0;
  double low = 0;
  double high = 0;

  // Half the interval, as a share of the median.
  [[nodiscard]] double Precision() const { return (high - low) / (2 * median); }
};

// The interval lies between two of the samples, so it assumes nothing about their distribution.
// With fewer than eight it is their whole range. All zero if there are none.
[[nodiscard]] Estimate EstimateMedian(std::span<const double> samples);

}  // namespace tunefleet
