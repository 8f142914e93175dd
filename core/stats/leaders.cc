#include "core/stats/leaders.h"

#include <algorithm>
#include <numeric>

namespace tunefleet {
namespace {

constexpr std::size_t kMinLeaders = 3;
constexpr std::size_t kUsualLeaders = 8;
constexpr std::chrono::milliseconds kQuickRound{50};

// Trials are measured minutes apart, and their intervals know nothing of drift in between.
constexpr double kDriftAllowance = 1.05;

// A steady config has a narrower interval. A slow one has a wider, and a final would have no time
// to tell many of those apart.
bool IsQuickButNoisy(const Estimate& trial) {
  return trial.Precision() > 0.012 && trial.Precision() < 0.04;
}

}  // namespace

std::vector<std::size_t> PickLeaders(std::span<const Estimate> trials) {
  std::vector<std::size_t> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return trials[index].median; });

  std::vector<std::size_t> leaders;
  for (const std::size_t index : order) {
    if (leaders.size() == kMaxLeaders) break;
    const Estimate& best = trials[order.front()];
    // One outlier among a few samples stretches an interval without making others any closer.
    const double reach = std::clamp(best.high, best.median, best.median * 1.2) * kDriftAllowance;
    const Estimate& trial = trials[index];
    const bool is_leader = leaders.size() < kUsualLeaders
                               ? leaders.size() < kMinLeaders || trial.low <= reach
                               : IsQuickButNoisy(trial) && trial.low <= std::min(best.high, reach);
    if (is_leader) leaders.push_back(index);
  }
  return leaders;
}

std::chrono::nanoseconds DefaultFinalTime(std::chrono::nanoseconds search,
                                          std::chrono::nanoseconds round) {
  using std::chrono::seconds;
  const auto wanted = std::max(search / 10, std::min(round * 8, search / 4));
  // Only quick kernels can get enough samples in a few seconds to settle a close and noisy final.
  const seconds least(round <= kQuickRound ? 10 : 2);
  return std::clamp<std::chrono::nanoseconds>(wanted, least, seconds(120));
}

}  // namespace tunefleet
