#include "client/report/noise.h"

#include <algorithm>
#include <vector>

#include "core/stats/comparison.h"

namespace tunefleet::client {
namespace {

// One number for each round of samples, by which lower is better. Over several workloads it is what
// a final judges: the inverse of the weighted speed-up.
std::vector<double> CostsOf(const ShownSearch& search, const ShownTrial& trial) {
  const ShownTrial* baseline = search.FindContender(search.baseline);
  std::size_t rounds = SIZE_MAX;
  for (const ShownTiming& timing : trial.timings) {
    rounds = std::min(rounds, timing.samples_ms.size());
  }
  std::vector<double> costs;
  for (std::size_t round = 0; round < rounds; ++round) {
    double gain = 0;
    for (std::size_t w = 0; w < trial.timings.size(); ++w) {
      const double unit_ms = baseline == nullptr ? 1 : baseline->timings[w].time_ms.median;
      gain += search.weights[w] * unit_ms / trial.timings[w].samples_ms[round];
    }
    costs.push_back(1 / gain);
  }
  return costs;
}

bool HasInterval(const ShownTrial& trial) { return trial.timings.front().sample_count > 1; }

}  // namespace

bool AreIntervalsApart(const ShownSearch& search, const ShownTrial& quick, const ShownTrial& slow) {
  double least_lead = 0;
  for (std::size_t w = 0; w < quick.timings.size(); ++w) {
    least_lead += search.weights[w] * slow.timings[w].time_ms.low / quick.timings[w].time_ms.high;
  }
  return least_lead > 1 + kTieMargin;
}

std::optional<bool> IsClearlyBehind(const ShownSearch& search, const ShownTrial& contender) {
  const ShownTrial* winner = search.FindContender(search.winner);
  if (winner == nullptr || !contender.has_value() || !search.goal.follows_time) return std::nullopt;
  const std::vector<double> costs = CostsOf(search, *winner);
  const std::vector<double> others = CostsOf(search, contender);
  if (!costs.empty() && !others.empty()) return Beats(costs, others);
  // The samples are gone, and their intervals may remain.
  if (!HasInterval(*winner) || !HasInterval(contender)) return std::nullopt;
  return search.goal.IsBetter(winner->value, contender.value) &&
         AreIntervalsApart(search, *winner, contender);
}

}  // namespace tunefleet::client
