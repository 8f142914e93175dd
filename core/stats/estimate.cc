#include "core/stats/estimate.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tunefleet {

bool IsPlausibleTime(double time_ms) {
  // A returned time is a float, in which the shortest time is a little short.
  return std::isfinite(time_ms) && time_ms >= static_cast<float>(kShortestTimeMs);
}

Estimate EstimateMedian(std::span<const double> samples) {
  if (samples.empty()) return {};
  std::vector<double> sorted(samples.begin(), samples.end());
  const std::size_t count = sorted.size();

  // The number of samples below the true median is binomial. This is its 2.5% quantile.
  const auto n = static_cast<double>(count);
  const double rank = std::floor((n + 1 - 1.96 * std::sqrt(n)) / 2);
  const auto outside = static_cast<std::size_t>(std::max(rank - 1, 0.0));
  // Only the interval needs to be in order.
  const auto first = sorted.begin() + static_cast<std::ptrdiff_t>(outside);
  const auto last = sorted.end() - static_cast<std::ptrdiff_t>(outside);
  std::nth_element(sorted.begin(), first, sorted.end());
  std::nth_element(first, last, sorted.end());
  std::sort(first, last);
  return {.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
          .low = sorted[outside],
          .high = sorted[count - 1 - outside]};
}

}  // namespace tunefleet
