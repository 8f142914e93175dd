#include "core/stats/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace tunefleet {
namespace {

// One-sided, this is passed by chance once in 740 times.
constexpr double kSignificantScore = 3;

// How far above a's median all of b must lie, for 1, 2, ... samples on the smaller side. With
// more, the rank test takes over.
constexpr std::array kClearFactors = {1.5, 1.3, 1.25, 1.2, 1.15, 1.15, 1.15};

std::vector<double> SortedCopy(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  return sorted;
}

double MedianOfSorted(const std::vector<double>& sorted) {
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

// The Mann-Whitney statistic in standard deviations, after `a` is slowed by half the tie margin.
double RankScore(const std::vector<double>& a, const std::vector<double>& b) {
  double pairs_won = 0;
  std::size_t faster = 0;
  for (const double time : b) {
    while (faster < a.size() && a[faster] * (1 + kTieMargin / 2) < time) ++faster;
    pairs_won += static_cast<double>(faster);
  }
  const auto n = static_cast<double>(a.size());
  const auto m = static_cast<double>(b.size());
  return (pairs_won - n * m / 2) / std::sqrt(n * m * (n + m + 1) / 12);
}

// Noise only ever adds time, so the spread that matters is the one below each median.
bool ClearlyApart(const std::vector<double>& a, const std::vector<double>& b) {
  const std::size_t count = std::min(a.size(), b.size());
  if (count > kClearFactors.size()) return false;
  const double median = MedianOfSorted(a);
  const double gap = b.front() - median;
  const double spread = median - a[a.size() / 8];
  if (b.front() > median * kClearFactors[count - 1] && gap > 3 * spread) return true;
  return count >= 3 && gap > 20 * std::max(spread, MedianOfSorted(b) - b.front());
}

}  // namespace

bool Beats(std::span<const double> a, std::span<const double> b) {
  if (a.empty() || b.empty()) return false;
  const std::vector<double> fast = SortedCopy(a);
  const std::vector<double> slow = SortedCopy(b);
  if (MedianOfSorted(fast) * (1 + kTieMargin) >= MedianOfSorted(slow)) return false;
  return RankScore(fast, slow) >= kSignificantScore || ClearlyApart(fast, slow);
}

}  // namespace tunefleet
