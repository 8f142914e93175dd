#include "core/stats/entropy.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace tunefleet {
namespace {

constexpr std::size_t kWindow = 299;
constexpr std::size_t kFewestPoints = 10;
constexpr double kSteepestDegrees = 0.048;
constexpr double kWeakestFit = 0.36;

// A host's clock is so fine that no value would come twice, so values are binned by their
// logarithm.
constexpr double kBinWidth = 0.005;

double CountLog(std::int64_t count) {
  return count == 0 ? 0 : static_cast<double>(count) * std::log2(static_cast<double>(count));
}

}  // namespace

void EntropyTrend::Add(double time_ms) {
  std::int64_t& count = counts_[std::llround(std::log(time_ms) / kBinWidth)];
  count_logs_ += CountLog(count + 1) - CountLog(count);
  ++count;
  ++total_;
  entropies_.push_back((CountLog(total_) - count_logs_) / static_cast<double>(total_));
  if (entropies_.size() > kWindow) entropies_.pop_front();
}

bool EntropyTrend::Level() const {
  if (entropies_.size() < kFewestPoints) return false;
  if (counts_.size() == 1) return true;

  const auto points = static_cast<double>(entropies_.size());
  const double mean = std::accumulate(entropies_.begin(), entropies_.end(), 0.0) / points;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  double x = -(points - 1) / 2;
  for (const double entropy : entropies_) {
    xx += x * x;
    xy += x * (entropy - mean);
    yy += (entropy - mean) * (entropy - mean);
    x += 1;
  }
  const double degrees = std::atan(xy / xx) * 180 / std::numbers::pi;
  return degrees <= kSteepestDegrees && xy * xy >= kWeakestFit * xx * yy;
}

}  // namespace tunefleet
