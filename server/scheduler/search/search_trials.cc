#include "server/scheduler/search/search_trials.h"

#include <algorithm>
#include <limits>

#include "core/search/strategy.h"
#include "core/wire/values.h"
#include "server/scheduler/search/work_items.h"

namespace tunefleet::server {
namespace {

// If a space starts with a long run of configs that fail, the strategy looks elsewhere.
constexpr std::int64_t kMostBaselinesInOrder = 64;

// Configs beyond the device's limits cost no budget, up to this many times the budget. A vast
// space in which hardly any fits would otherwise never end.
constexpr std::int64_t kMostFreePerTrial = 100;

bool MayStopEarly(const v1::Search& search) {
  return search.has_max_time() || search.has_patience() || search.has_max_configs();
}

}  // namespace

SearchTrials::SearchTrials(const SearchContext& context, const Space& space,
                           Leaderboard& leaderboard)
    : context_(context),
      space_(space),
      leaderboard_(leaderboard),
      budget_(static_cast<std::int64_t>(std::min<std::uint64_t>(
          context.plan.TrialBudget(space.size()), std::numeric_limits<std::int64_t>::max()))),
      is_exhaustive_(std::cmp_equal(budget_, space.size()) &&
                     !MayStopEarly(context.plan.job().search())) {}

void SearchTrials::RestoreBaseline(const TrialSet& trials) {
  leaderboard_.SetBaseline(trials);
  baseline_keys_.emplace(context_, leaderboard_.scorer().baseline().config, nullptr);
}

void SearchTrials::RestoreFinished(std::int64_t ordinal, const TrialSet& trials, bool reused) {
  placed_ = std::max(placed_, ordinal + 1);
  if (trials.size() != context_.workload_count()) return;
  events_.push_back({.point = space_.PointOf(ValuesFromJsonText(trials.front().config)).value()});
  Record(trials, reused);
}

void SearchTrials::RestorePending(std::int64_t ordinal, const Values& config) {
  placed_ = std::max(placed_, ordinal + 1);
  events_.push_back({.point = pending_[ordinal] = space_.PointOf(config).value()});
}

void SearchTrials::Offer(ReusableTrials reusable, std::vector<Values> earlier_baselines) {
  reusable_ = std::move(reusable);
  earlier_baselines_ = std::move(earlier_baselines);
}

bool SearchTrials::IsOutOfPatience() const {
  const v1::Search& search = context_.plan.job().search();
  return search.has_patience() && leaderboard_.configs_without_gain() >= search.patience();
}

std::optional<std::string> SearchTrials::FindObstacle() const {
  if (auto breakdown = leaderboard_.FindBreakdown()) return breakdown;
  return baseline_failure_;
}

bool SearchTrials::SeeksBaseline() const {
  return !leaderboard_.has_baseline() && !HasStopped() && (!pending_.empty() || budget_left() > 0);
}

void SearchTrials::Propose(const Point& point) {
  has_been_proposed_to_ = true;
  if (leaderboard_.has_baseline()) return Place(point);
  waiting_.push_back(point);
}

bool SearchTrials::PlaceNext(bool may_choose_candidate) {
  if (HasStopped() || budget_left() <= 0) {
    waiting_.clear();
    return false;
  }
  std::optional<Point> point;
  if (!leaderboard_.has_baseline()) {
    if (!pending_.empty()) return false;
    if (may_choose_candidate || placed_ == 0) point = NextForBaseline();
  }
  for (; !point && !waiting_.empty(); waiting_.pop_front()) {
    if (!tried_for_baseline_.contains(waiting_.front())) point = waiting_.front();
  }
  if (point) Place(*point);
  return point.has_value();
}

std::optional<Point> SearchTrials::FindEarlierBaseline() const {
  for (const Values& config : earlier_baselines_) {
    std::optional<Point> point = space_.PointOf(config);
    if (!point || !space_.Contains(*point) || tried_for_baseline_.contains(*point)) continue;
    const TrialSet trials = reusable_.FindAll(TrialKeys(context_, config, nullptr));
    if (!trials.empty() && ToMeasuredConfig(trials).failure() == nullptr) return point;
  }
  return std::nullopt;
}

std::optional<Point> SearchTrials::NextForBaseline() {
  if (const std::optional<Values>& named = context_.plan.baseline()) return space_.PointOf(*named);
  if (std::optional<Point> earlier = FindEarlierBaseline()) return earlier;
  if (leaderboard_.start_failures().SuspectsSource()) {
    if (std::optional<Point> unlike = MostUnlike(space_, tried_for_baseline_)) return unlike;
  }
  const std::int64_t share = is_exhaustive_ ? budget_ : budget_ / 4;
  const bool in_order = placed_ < std::clamp<std::int64_t>(share, 1, kMostBaselinesInOrder);
  while (in_order && next_rank_ < space_.size()) {
    Point point = space_.At(next_rank_++);
    if (!tried_for_baseline_.contains(point)) return point;
  }
  return std::nullopt;
}

void SearchTrials::Place(const Point& point) {
  events_.push_back({.point = point});
  const std::int64_t ordinal = placed_++;
  const Values config = space_.ConfigOf(point);
  const TrialKeys keys(context_, config, baseline_keys_ ? &*baseline_keys_ : nullptr);
  TrialSet found;
  std::vector<std::size_t> missing;
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    const StoredTrial* trial = reusable_.Find(keys, w);
    if (trial == nullptr) {
      missing.push_back(w);
      continue;
    }
    found.push_back(*trial);
    proposals_.reused.push_back({.slot = {context_.search_id, ordinal, static_cast<int>(w)},
                                 .trial = *trial,
                                 .reused = true});
  }
  if (missing.empty()) {
    Record(found, /*reused=*/true);
    return;
  }
  pending_.emplace(ordinal, point);
  proposals_.items.push_back(MakeTrialItem(context_, leaderboard_, ordinal, config, keys, missing));
}

void SearchTrials::Finish(std::int64_t ordinal, const TrialSet& trials) {
  pending_.erase(ordinal);
  if (trials.size() == context_.workload_count()) Record(trials, /*reused=*/false);
}

bool SearchTrials::IsFree(const MeasuredConfig& measured) const {
  const v1::Measurement* failure = measured.failure();
  return failure != nullptr && failure->beyond_limits() && free_ / kMostFreePerTrial < budget_;
}

void SearchTrials::Record(const TrialSet& trials, bool reused) {
  const MeasuredConfig measured = ToMeasuredConfig(trials);
  const Point point = space_.PointOf(measured.config).value();
  const v1::Measurement* failure = measured.failure();
  if (!leaderboard_.has_baseline()) {
    tried_for_baseline_.insert(point);
    if (failure == nullptr) {
      RestoreBaseline(trials);
      proposals_.baseline = measured.config;
      may_place_reusable_ = !has_been_proposed_to_;
    } else if (context_.plan.baseline()) {
      baseline_failure_ = "the baseline has to run, but " + DescribeFailure(measured);
    }
  }
  const bool is_free = IsFree(measured);
  if (is_free) ++free_;
  // Patience that ran out in the same search before has run out again; but what other searches
  // measured should not use it up.
  const bool tries_patience =
      !is_free && (!reused || context_.terms.precedent == Precedent::kSucceeded);
  events_.push_back({.point = point,
                     .result = TrialEvent::Result{.cost = leaderboard_.Add(trials, tries_patience),
                                                  .second_cost = leaderboard_.SecondCostOf(trials),
                                                  .effort = measured.effort(),
                                                  .is_free = is_free}});
}

// An adaptive strategy's choices depend on the order in which results came, so it would not choose
// the stored configs again by itself. The same search as before gets all of them. Another gets the
// better ones, and keeps half of its budget for choices of its own.
std::vector<Point> SearchTrials::TakeBestReusable() {
  if (!std::exchange(may_place_reusable_, false)) return {};
  const bool is_adaptive = StrategyIsAdaptive(context_.plan.job().search().strategy());
  if (!is_adaptive && !is_exhaustive_ && !context_.terms.finishing) return {};
  const bool takes_all =
      std::cmp_equal(budget_, space_.size()) || context_.terms.precedent != Precedent::kNone;
  std::vector<std::pair<double, Point>> stored;
  for (const Point& point : reusable_.points()) {
    if (!space_.Contains(point) || tried_for_baseline_.contains(point)) continue;
    const Values config = space_.ConfigOf(point);
    const TrialSet trials = reusable_.FindAll(TrialKeys(context_, config, &baseline_keys_.value()));
    if (trials.empty()) continue;
    if (takes_all && IsFree(ToMeasuredConfig(trials))) {
      Place(point);
      continue;
    }
    const std::optional<Estimate> cost = leaderboard_.CostOf(trials);
    stored.emplace_back(cost ? cost->median : std::numeric_limits<double>::infinity(), point);
  }
  std::ranges::sort(stored);
  std::vector<Point> points;
  for (auto& [cost, point] : stored) {
    if (!takes_all && budget_left() - std::ssize(points) <= budget_ / 2) break;
    points.push_back(std::move(point));
  }
  return points;
}

}  // namespace tunefleet::server
