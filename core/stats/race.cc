#include "core/stats/race.h"

#include "core/stats/estimate.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMostTrialSamples = 1000;
constexpr std::size_t kMostDropped = 1000;
constexpr std::size_t kFewestPreciseSamples = 5;

// A kernel that gets fewer samples within the default time would gain little from some more.
constexpr std::size_t kQuickKernelSamples = 30;
constexpr double kNoisyPrecision = 0.015;

// Below this a time is mostly the launch's own, and so is nearly all that a sample costs.
constexpr double kTinyKernelMs = 0.01;
constexpr double kTinyKernelMaxTimeMs = 0.5;

// A config this close to the leader is left for the final to judge.
constexpr double kContenderFactor = 1.03;

double DefaultMaxTimeMs(StoppingRule::Kind kind) {
  if (kind == StoppingRule::Kind::kCount) return 60'000;
  return kind == StoppingRule::Kind::kEntropy ? 1000 : 100;
}

}  // namespace

Race::Race(const StoppingRule& rule, const Rivals& rivals, double ramp_ms)
    : rule_(rule), rivals_(rivals), series_(ramp_ms) {}

void Race::Add(double time_ms, double cost_ms) {
  series_.Add(time_ms, cost_ms);
  lost_ = lost_ || LostByFastestRun();
  if (!series_.warm()) return;

  const std::size_t count = series_.samples().size();
  if (rule_.kind == StoppingRule::Kind::kCount) {
    satisfied_ = count >= rule_.count;
  } else if (count >= kMostTrialSamples) {
    satisfied_ = true;
  } else if (rule_.kind == StoppingRule::Kind::kEntropy) {
    entropy_.Add(time_ms);
    satisfied_ = entropy_.Level();
  }
  if (count >= next_review_) {
    ReviewMedian();
    next_review_ = count + 1 + count / 4;
  }
}

bool Race::OutOfTime() const {
  if (series_.dropped() >= kMostDropped) return true;
  if (rule_.max_time_ms) return series_.cost_ms() >= *rule_.max_time_ms && series_.cost_ms() > 0;
  if (rule_.kind == StoppingRule::Kind::kPrecision && series_.fastest_ms() < kTinyKernelMs &&
      series_.samples().size() >= kFewestPreciseSamples) {
    return series_.cost_ms() >= kTinyKernelMaxTimeMs;
  }
  // More time than the default is worth it for three runs, which outvote one outlier, and for a
  // noisy contender, whose place in the final should not be a matter of luck.
  double allowance = 1;
  if (series_.runs() < 3) allowance = 5;
  if (noisy_contender_) allowance = 3;
  return series_.cost_ms() >= DefaultMaxTimeMs(rule_.kind) * allowance;
}

bool Race::LostByFastestRun() const {
  if (!rivals_.leader_ms) return false;
  const double ratio = series_.fastest_ms() / *rivals_.leader_ms;
  if (series_.runs() == 1) {
    // One run could be an outlier, unless it took what configs of this space are known to take.
    const bool usual = rivals_.baseline_ms && series_.fastest_ms() <= 2 * *rivals_.baseline_ms;
    return usual && ratio > 3 && series_.cost_ms() >= kLongRunMs;
  }
  if (!series_.warm()) return false;
  if (series_.runs() == 2) return ratio > 1.3;
  return ratio > (series_.runs() < 5 ? 1.15 : 1.10);
}

void Race::ReviewMedian() {
  const std::size_t count = series_.samples().size();
  const Estimate estimate = EstimateMedian(series_.samples());
  if (rule_.kind == StoppingRule::Kind::kPrecision && count >= kFewestPreciseSamples) {
    // No timer tells apart what is closer than the shortest time.
    satisfied_ = satisfied_ || estimate.Precision() <= rule_.precision ||
                 estimate.high - estimate.low <= kShortestTimeMs;
  }
  noisy_contender_ = rule_.kind == StoppingRule::Kind::kPrecision && count >= kQuickKernelSamples &&
                     estimate.Precision() > kNoisyPrecision &&
                     estimate.low <= rivals_.leader_ms.value_or(estimate.low);
  if (!rivals_.leader_ms) return;
  const double gap = estimate.low - *rivals_.leader_ms * kContenderFactor;
  // A few samples bound the median only where the timer is far steadier than the gap is wide.
  lost_ = lost_ || gap > (count < 8 ? 10 * (estimate.median - estimate.low) : 0);
}

}  // namespace tunefleet
