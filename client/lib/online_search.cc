#include "client/lib/online_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/stats/estimate.h"

namespace tunefleet::library {
namespace {

constexpr double kClearLoss = 2;  // Times the leader's time.
constexpr double kWithinReachOfLeader = 1.25;
constexpr std::size_t kOnlineFinalists = 3;

void RequireAtLeast(int value, int least, const char* name) {
  if (value < least) {
    throw BadInput(fmt::format("{} must be at least {}, not {}", name, least, value));
  }
}

}  // namespace

OnlineSearch::OnlineSearch(Space space, OnlineSettings settings, const Values& first)
    : space_(std::make_shared<const Space>(std::move(space))), settings_(std::move(settings)) {
  RequireAtLeast(settings_.max_runs, 1, "max_runs");
  RequireAtLeast(settings_.steps_per_run, 1, "steps_per_run");
  RequireAtLeast(settings_.warmup_steps, 0, "warmup_steps");
  strategy_ =
      MakeStrategy(settings_.strategy, {.space = space_,
                                        .seed = settings_.seed,
                                        .budget = static_cast<std::uint64_t>(settings_.max_runs),
                                        .options = settings_.strategy_options});
  const std::optional<Point> point = space_->PointOf(first);
  if (point && space_->Contains(*point)) {
    strategy_->Adopt(*point);
    StartRun(point);
  } else {
    StartRun(strategy_->Ask());
  }
}

const Values& OnlineSearch::Current() const {
  if (phase_ == Phase::kRuns) return config_;
  if (phase_ == Phase::kFinal) return runs_[final_turns_.front()].config;
  if (winner_) return runs_[*winner_].config;
  throw Error(Error::Code::kFailedPrecondition,
              fmt::format("all {} configs that were tried have failed", runs_.size()));
}

void OnlineSearch::Record(double time_ms, const SectionTimes& sections_ms) {
  if (is_over() || ++turn_.steps <= settings_.warmup_steps) return;
  if (!IsPlausibleTime(time_ms)) {
    EndTurn(Status::kBadTiming);
    return;
  }
  turn_.times_ms.push_back(time_ms);
  for (const auto& [name, time] : sections_ms) turn_.sections_ms[name].push_back(time);
  if (std::ssize(turn_.times_ms) == settings_.steps_per_run || HasClearlyLost()) {
    EndTurn(Status::kOk);
  }
}

void OnlineSearch::RecordFailure() {
  if (!is_over()) {
    ++turn_.steps;
    EndTurn(Status::kFailed);
  } else if (winner_) {
    runs_[*winner_].status = Status::kFailed;
    const std::vector<std::size_t> ranking = Ranking();
    winner_ = ranking.empty() ? std::nullopt : std::optional(ranking.front());
  }
}

std::optional<std::size_t> OnlineSearch::Leader() const {
  const std::vector<std::size_t> ranking = Ranking();
  if (ranking.empty() || runs_[ranking.front()].status != Status::kOk) return std::nullopt;
  return ranking.front();
}

// One slow step may be the machine's doing, so it takes two.
bool OnlineSearch::HasClearlyLost() const {
  if (phase_ != Phase::kRuns || turn_.times_ms.size() < 2) return false;
  const std::optional<std::size_t> leader = Leader();
  return leader && std::ranges::min(turn_.times_ms) > kClearLoss * runs_[*leader].time_ms;
}

// The runs that did their work, best first. One with a bad timing comes last: with a broken timer
// the program must still go on. Times from the final compare only with each other.
std::vector<std::size_t> OnlineSearch::Ranking() const {
  std::vector<std::size_t> ranking;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    if (runs_[i].status != Status::kFailed) ranking.push_back(i);
  }
  std::ranges::stable_sort(ranking, {}, [&](std::size_t i) {
    return std::tuple(runs_[i].status, !(is_over() && final_times_ms_.contains(i)),
                      runs_[i].time_ms);
  });
  return ranking;
}

void OnlineSearch::StartRun(std::optional<Point> point) {
  if (!point) {
    StartFinal();
    return;
  }
  point_ = std::move(*point);
  config_ = space_->ConfigOf(point_);
}

void OnlineSearch::StartFinal() {
  const std::vector<std::size_t> ranking = Ranking();
  std::vector<std::size_t> finalists;
  for (const std::size_t i : ranking) {
    if (finalists.size() < kOnlineFinalists && runs_[i].status == Status::kOk &&
        runs_[i].time_ms <= kWithinReachOfLeader * runs_[ranking.front()].time_ms) {
      finalists.push_back(i);
    }
  }
  if (finalists.size() < 2) {
    phase_ = Phase::kOver;
    if (!ranking.empty()) winner_ = ranking.front();
    return;
  }
  // There and back again, so that a drift in the cost of a step favours none of them.
  phase_ = Phase::kFinal;
  final_turns_.assign(finalists.begin(), finalists.end());
  final_turns_.insert(final_turns_.end(), finalists.rbegin(), finalists.rend());
}

void OnlineSearch::EndTurn(Status status) {
  const Turn turn = std::exchange(turn_, {});
  if (phase_ == Phase::kRuns) {
    EndRun(turn, status);
  } else {
    EndFinalTurn(turn, status);
  }
}

void OnlineSearch::EndRun(const Turn& turn, Status status) {
  Run& run = runs_.emplace_back(Run{.config = config_, .status = status, .steps = turn.steps});
  if (status == Status::kOk) {
    run.time_ms = EstimateMedian(turn.times_ms).median;
    for (const auto& [name, times] : turn.sections_ms) {
      run.sections_ms[name] = EstimateMedian(times).median;
    }
  }
  strategy_->Tell(point_, status == Status::kOk ? std::optional(run.time_ms) : std::nullopt);
  // Past the budget it goes on only until some config works.
  const bool is_spent = std::ssize(runs_) >= settings_.max_runs && !Ranking().empty();
  StartRun(is_spent ? std::nullopt : strategy_->Ask());
}

void OnlineSearch::EndFinalTurn(const Turn& turn, Status status) {
  const std::size_t index = final_turns_.front();
  final_turns_.pop_front();
  runs_[index].steps += turn.steps;
  if (status == Status::kOk) {
    final_times_ms_[index].push_back(EstimateMedian(turn.times_ms).median);
  } else {
    runs_[index].status = status;
    std::erase(final_turns_, index);
  }
  if (!final_turns_.empty()) return;

  for (const auto& [i, times] : final_times_ms_) {
    runs_[i].time_ms = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  }
  phase_ = Phase::kOver;
  const std::vector<std::size_t> ranking = Ranking();
  if (!ranking.empty()) winner_ = ranking.front();
}

}  // namespace tunefleet::library
