#include "core/stats/series.h"

#include <algorithm>

namespace tunefleet {
namespace {

constexpr std::size_t kWarmUpRuns = 5;
constexpr double kWarmUpMs = 5;
constexpr std::size_t kFreeDrops = 5;
constexpr double kStillFalling = 0.95;

}  // namespace

void Series::Add(double time_ms, double cost_ms) {
  ++runs_;
  cost_ms_ += cost_ms;
  const bool long_enough = (runs_ >= kWarmUpRuns || cost_ms_ >= kWarmUpMs) && cost_ms_ >= ramp_ms_;
  if (warm()) {
    samples_.push_back(time_ms);
  } else if (long_enough && time_ms >= fastest_ms_ * kStillFalling) {
    if (cost_ms >= kLongRunMs) samples_.push_back(fastest_ms_);
    samples_.push_back(time_ms);
  }
  fastest_ms_ = std::min(fastest_ms_, time_ms);
}

void Series::AddDropped(double cost_ms) {
  if (++dropped_ > kFreeDrops) cost_ms_ += cost_ms;
}

std::span<const double> Series::samples() const {
  if (warm() || runs_ == 0) return samples_;
  return {&fastest_ms_, 1};
}

}  // namespace tunefleet
