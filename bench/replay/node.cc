#include "bench/replay/node.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/stats/estimate.h"
#include "core/stats/race.h"

namespace tunefleet::bench {
namespace {

// As in the agent: a lease for each compiler, one to time and one on its way.
constexpr std::size_t kSlotsBeyondCompilers = 2;

// As in the worker.
constexpr double kIdleAfterMs = 100;
constexpr double kRampMs = 25;
constexpr double kQuickRunMs = 3;
constexpr std::size_t kEarlyRuns = 8;

// Our own costs, each at the bound that its benchmark holds it to.
constexpr double kProposalMs = 5;
constexpr double kPriorMs = 15;
constexpr double kTrialMs = 2;

struct Timed {
  double cost_ms = 0;
  double median_ms = 0;
};

// Runs a config as the worker does. Its recorded samples repeat if more are needed.
Timed Sample(const client::RecordedTrial& trial, const Rivals& rivals, double ramp_ms) {
  Timed timed;
  std::size_t runs = 0;
  const auto run = [&] {
    const std::vector<double>& samples = trial.samples_ms;
    const double time_ms = samples.empty() ? trial.time_ms.value() : samples[runs % samples.size()];
    ++runs;
    timed.cost_ms += time_ms;
    return time_ms;
  };
  Race race({}, rivals, ramp_ms);
  const double first_ms = run();
  race.Add(first_ms, first_ms);
  while (first_ms <= kQuickRunMs && runs < kEarlyRuns) run();  // These are only compared.
  while (!race.Done()) {
    const double time_ms = run();
    race.Add(time_ms, time_ms);
  }
  if (!race.Lost()) run();  // With fresh poison.
  timed.median_ms = EstimateMedian(race.series().samples()).median;
  return timed;
}

}  // namespace

class ReplayedNode::Run {
 public:
  Run(const ReplayedNode& node, const StrategySetup& setup)
      : node_(node),
        space_(*setup.space),
        budget_(std::min(setup.budget, space_.size())),
        strategy_(MakeStrategy("auto", setup)),
        priors_ms_(kPriorMs * static_cast<double>(setup.priors.size())),
        compilers_free_at_ms_(node.compilers_) {}

  std::vector<Gain> ToTheEnd() {
    for (Propose(); !compiled_at_ms_.empty(); Propose()) TimeNext();
    return gains_;
  }

 private:
  // Until a config has run and is the baseline, they are tried in order, one at a time.
  void Propose() {
    const bool seeking = !rivals_.baseline_ms;
    const std::size_t window = seeking ? 1 : node_.compilers_ + kSlotsBeyondCompilers;
    for (double at_ms = now_ms_; compiled_at_ms_.size() < window && proposed_ < budget_;) {
      const Point point = seeking ? space_.At(proposed_) : strategy_->Ask().value();
      strategy_->Adopt(point);
      ++proposed_;
      if (!seeking) at_ms += kProposalMs + std::exchange(priors_ms_, 0);
      const client::RecordedTrial& trial = node_.recording_.trials[node_.indexes_.at(point)];
      double& free_at_ms = *std::ranges::min_element(compilers_free_at_ms_);
      free_at_ms = std::max(free_at_ms, at_ms) + trial.compile_ms.value_or(0);
      compiled_at_ms_.emplace(free_at_ms, &trial);
    }
  }

  void TimeNext() {
    const auto [ready_ms, trial] = *compiled_at_ms_.begin();
    compiled_at_ms_.erase(compiled_at_ms_.begin());
    now_ms_ = std::max(now_ms_, ready_ms) + kTrialMs;
    ++finished_;
    if (!trial->time_ms) {
      strategy_->Charge(trial->point, trial->compile_ms.value_or(0), 0);
      return strategy_->Tell(trial->point, std::nullopt);
    }

    const bool idle = now_ms_ - last_busy_ms_ > kIdleAfterMs;
    const Timed timed = Sample(*trial, rivals_, idle ? kRampMs : 0);
    last_busy_ms_ = now_ms_ += timed.cost_ms;
    strategy_->Charge(trial->point, trial->compile_ms.value_or(0), timed.median_ms);
    strategy_->Tell(trial->point, timed.median_ms);
    rivals_.baseline_ms = rivals_.baseline_ms.value_or(timed.median_ms);
    rivals_.leader_ms = std::min(rivals_.leader_ms.value_or(timed.median_ms), timed.median_ms);

    const double score = node_.recorded_.optimum_ms() / *trial->time_ms;
    if (gains_.empty() || score > gains_.back().score)
      gains_.push_back({now_ms_, score, finished_});
  }

  const ReplayedNode& node_;
  const Space& space_;
  std::size_t budget_;
  std::unique_ptr<Strategy> strategy_;
  double priors_ms_;  // The first proposal pays it.
  std::vector<double> compilers_free_at_ms_;
  std::multimap<double, const client::RecordedTrial*> compiled_at_ms_;  // The pending trials.
  std::size_t proposed_ = 0;
  std::size_t finished_ = 0;
  double now_ms_ = 0;
  double last_busy_ms_ = -kIdleAfterMs;
  Rivals rivals_;
  std::vector<Gain> gains_;
};

ReplayedNode::ReplayedNode(client::Recording recording, std::size_t compilers)
    : recording_(std::move(recording)), recorded_(recording_), compilers_(compilers) {
  for (const client::RecordedTrial& trial : recording_.trials) {
    if (trial.time_ms && !trial.compile_ms) {
      throw BadInput("the recording of " + recording_.kernel_name + " lacks compile times");
    }
    indexes_.emplace(trial.point, indexes_.size());
  }
}

std::vector<Gain> ReplayedNode::Search(std::uint64_t seed, std::size_t max_trials,
                                       std::vector<Prior> priors) const {
  const StrategySetup setup{
      .space = recorded_.space(), .seed = seed, .budget = max_trials, .priors = std::move(priors)};
  return Run(*this, setup).ToTheEnd();
}

}  // namespace tunefleet::bench
