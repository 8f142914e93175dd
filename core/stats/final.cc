#include "core/stats/final.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/stats/comparison.h"
#include "core/stats/estimate.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMostFinalRuns = 4000;
constexpr std::size_t kFewestFinalSamples = 12;
constexpr std::size_t kProvingRuns = 256;
constexpr double kProvingMs = 50;

// A final does not go on to find out whether there is a lead of less than this.
constexpr double kNegligibleGap = 1.5 * kTieMargin;

// Between decisions. Short enough that a loser wastes little, long enough to keep the device busy.
constexpr double kBatchMs = 25;

std::size_t Attempts(const Series& series) { return series.runs() + series.dropped(); }

double CostOfRunMs(const Series& series) {
  return series.cost_ms() / static_cast<double>(std::max<std::size_t>(Attempts(series), 1));
}

// The leader is what gets published, so it needs samples even when it has no rival. Where runs are
// cheap it gets many, each of which is a chance to catch a fault that shows only now and then.
bool LeaderIsProven(const Series& series) {
  return series.samples().size() >= kFewestFinalSamples &&
         (series.runs() >= kProvingRuns || series.cost_ms() >= kProvingMs);
}

// Against the leader, from the most open question to the least.
enum class Standing : std::uint8_t {
  kClose,   // It may well be the faster one, by more than a negligible gap.
  kBehind,  // Probably slower. Only proof displaces a stored best, but that can wait.
  kTied,
  kBeaten,
  kOut,
};

Standing StandingOf(const Series& rival, const Estimate& theirs, const Series& leader,
                    const Estimate& ours) {
  const double gap = (theirs.median - ours.median) / ours.median;
  const double doubt = std::hypot(theirs.Precision(), ours.Precision());
  const double negligible = std::max(kNegligibleGap, kShortestTimeMs / ours.median);
  if (Beats(leader.samples(), rival.samples())) return Standing::kBeaten;
  if (rival.samples().size() < kFewestFinalSamples || doubt - gap > negligible) {
    return Standing::kClose;
  }
  return gap > negligible ? Standing::kBehind : Standing::kTied;
}

}  // namespace

Final::Final(std::size_t contenders, const Options& options)
    : options_(options),
      series_(contenders,
              Series(options.ramp_ms / static_cast<double>(std::max<std::size_t>(contenders, 1)))),
      removed_(contenders) {}

std::vector<std::size_t> Final::Next(double elapsed_ms) {
  const std::vector<std::size_t> runners = Runners();
  if (runners.empty()) return {};
  if (rounds_ > 0) {  // A first turn may have been lost to another's failure, or dropped.
    std::vector<std::size_t> waiting = runners;
    std::erase_if(waiting, [&](std::size_t index) {
      return series_[index].runs() > 0 || series_[index].cost_ms() > 0;
    });
    if (!waiting.empty()) return waiting;
  }

  std::size_t rounds = 1;
  if (rounds_ > 0) {
    double round_ms = 1e-6;
    for (const std::size_t index : runners) round_ms += CostOfRunMs(series_[index]);
    const double left_ms = options_.max_time_ms - elapsed_ms;
    if (round_ms > left_ms) return {};
    const double batch_ms = std::max(kBatchMs, elapsed_ms / 20);  // Deciding gets slower too.
    const auto fitting = static_cast<std::size_t>(std::min(left_ms, batch_ms) / round_ms);
    rounds = std::max<std::size_t>(std::min(rounds_ / 4, fitting), 1);
    for (const std::size_t index : runners) {
      rounds = std::min(rounds, kMostFinalRuns - Attempts(series_[index]));
    }
  }

  std::vector<std::size_t> order;
  for (const std::size_t end = rounds_ + rounds; rounds_ < end; ++rounds_) {
    for (std::size_t place = 0; place < runners.size(); ++place) {
      order.push_back(runners[(rounds_ + place) % runners.size()]);
    }
  }
  return order;
}

bool Final::NeedsMoreEvidence(const Series& series) const {
  if (series.runs() == 0) return true;
  // One run may be an outlier. Beyond two, only evidence that is cheap is asked for.
  if (series.runs() == 1) return series.cost_ms() < options_.max_time_ms / 8;
  return series.samples().size() < kFewestFinalSamples &&
         series.cost_ms() < options_.max_time_ms / 40;
}

std::vector<std::size_t> Final::Runners() const {
  std::vector<Estimate> estimates(series_.size());
  std::optional<std::size_t> leader;
  for (std::size_t index = 0; index < series_.size(); ++index) {
    if (removed_[index] || series_[index].runs() == 0) continue;
    estimates[index] = EstimateMedian(series_[index].samples());
    if (!leader || estimates[index].median < estimates[*leader].median) leader = index;
  }

  std::vector<Standing> standings;
  for (std::size_t index = 0; index < series_.size(); ++index) {
    const Series& series = series_[index];
    if (removed_[index] || Attempts(series) >= kMostFinalRuns) {
      standings.push_back(Standing::kOut);
    } else if (!leader || NeedsMoreEvidence(series)) {
      standings.push_back(Standing::kClose);
    } else if (index == *leader) {
      standings.push_back(LeaderIsProven(series) ? Standing::kTied : Standing::kBehind);
    } else {
      standings.push_back(
          StandingOf(series, estimates[index], series_[*leader], estimates[*leader]));
    }
  }

  const Standing most_open = standings.empty() ? Standing::kOut : std::ranges::min(standings);
  std::vector<std::size_t> runners;
  if (most_open >= Standing::kTied) return runners;
  for (std::size_t index = 0; index < standings.size(); ++index) {
    const Standing standing = standings[index];
    if (standing == Standing::kOut) continue;
    if (standing == most_open || standing == Standing::kTied || index == leader ||
        !options_.drop_losers) {
      runners.push_back(index);
    }
  }
  return runners;
}

}  // namespace tunefleet
