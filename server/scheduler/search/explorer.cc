#include "server/scheduler/search/explorer.h"

#include <algorithm>
#include <limits>

#include "core/wire/values.h"
#include "server/scheduler/search/errands.h"

namespace tunefleet::server {
namespace {

// If a space starts with a long run of configs that fail, the strategy looks elsewhere.
constexpr std::int64_t kMostBaselinesInOrder = 64;

// A strategy learns nothing from pending configs, so no more than this many, or a quarter of its
// budget, are pending at once. A larger fleet works on several searches instead.
constexpr std::int64_t kPendingAlwaysAllowed = 16;

bool IsAdaptive(const Plan& plan) {
  const std::string name = CanonicalStrategyName(plan.job().search().strategy());
  return name != "brute_force" && name != "random";
}

bool MayStopEarly(const v1::Search& search) {
  return search.has_max_time() || search.has_patience();
}

}  // namespace

bool WantsWarmStart(const Plan& plan, std::uint64_t space_size) {
  const v1::Search& search = plan.job().search();
  const bool allowed = !search.has_warm_start() || search.warm_start();
  return allowed && space_size > 1 && StrategyUsesPriors(search.strategy());
}

Explorer::Explorer(const SearchSetting& setting, std::shared_ptr<const Space> space,
                   Standings& standings, std::vector<Prior> priors)
    : setting_(setting),
      space_(std::move(space)),
      standings_(standings),
      budget_(static_cast<std::int64_t>(std::min<std::uint64_t>(
          setting.plan.TrialBudget(space_->size()), std::numeric_limits<std::int64_t>::max()))),
      exhaustive_(std::cmp_equal(budget_, space_->size()) &&
                  !MayStopEarly(setting.plan.job().search())),
      adaptive_(IsAdaptive(setting.plan)) {
  const v1::Search& search = setting.plan.job().search();
  strategy_ = MakeStrategy(search.strategy(), {.space = space_,
                                               .seed = search.seed(),
                                               .budget = static_cast<std::uint64_t>(budget_),
                                               .options = FromProto(search.options()),
                                               .priors = std::move(priors)});
}

void Explorer::RestoreBaseline(const TrialSet& trials) {
  standings_.SetBaseline(trials);
  baseline_keys_.emplace(setting_, standings_.scorer().baseline().config, nullptr);
}

void Explorer::RestoreFinished(std::int64_t ordinal, const TrialSet& trials, bool reused) {
  proposed_ = std::max(proposed_, ordinal + 1);
  if (trials.size() == setting_.workload_count()) Record(trials, reused);
}

void Explorer::RestorePending(std::int64_t ordinal, const Values& config) {
  proposed_ = std::max(proposed_, ordinal + 1);
  pending_.insert(ordinal);
  if (const std::optional<Point> point = space_->PointOf(config)) strategy_->Adopt(*point);
}

void Explorer::Offer(ReusableTrials reusable, std::vector<Values> earlier_baselines) {
  reusable_ = std::move(reusable);
  earlier_baselines_ = std::move(earlier_baselines);
}

std::int64_t Explorer::Window(std::int64_t slots) const {
  // With some leases waiting in the queue, a slot is refilled in the commit that frees it.
  if (exhaustive_ || !adaptive_) return slots + slots / 2;
  return std::min(slots, std::max(kPendingAlwaysAllowed, budget_ / 4));
}

std::int64_t Explorer::Demand(std::int64_t slots) const {
  // A search under a time limit should not have to share its time with the next.
  if (setting_.plan.job().search().has_max_time()) return Window(slots);
  const std::int64_t unproposed = Exhausted() ? 0 : std::min(budget_ - proposed_, slots);
  return std::min(Window(slots), std::ssize(pending_) + unproposed);
}

bool Explorer::Exhausted() const {
  const v1::Search& search = setting_.plan.job().search();
  return proposed_ >= budget_ || space_used_up_ || FindObstacle() ||
         (search.has_patience() && standings_.configs_without_gain() >= search.patience());
}

std::optional<std::string> Explorer::FindObstacle() const {
  if (auto breakdown = standings_.FindBreakdown()) return breakdown;
  return baseline_failure_;
}

bool Explorer::Propose(std::int64_t slots, std::chrono::steady_clock::time_point until) {
  while (true) {
    if (std::exchange(may_place_reusable_, false)) PlaceBestReusable();
    const bool seeking = !standings_.has_baseline();
    if (Exhausted() || std::ssize(pending_) >= (seeking ? 1 : Window(slots))) return true;
    if (const std::optional<Point> point = seeking ? NextForBaseline() : strategy_->Ask()) {
      Place(*point);
    } else {
      space_used_up_ = true;
    }
    if (!may_place_reusable_ && std::chrono::steady_clock::now() >= until) return false;
  }
}

std::optional<Point> Explorer::FindEarlierBaseline() const {
  for (const Values& config : earlier_baselines_) {
    std::optional<Point> point = space_->PointOf(config);
    if (!point || !space_->Contains(*point) || tried_for_baseline_.contains(*point)) continue;
    const TrialSet trials = reusable_.FindAll(TrialKeys(setting_, config, nullptr));
    if (!trials.empty() && ShowingOf(trials).failure() == nullptr) return point;
  }
  return std::nullopt;
}

std::optional<Point> Explorer::NextForBaseline() {
  if (const std::optional<Values>& named = setting_.plan.baseline()) return space_->PointOf(*named);
  if (std::optional<Point> earlier = FindEarlierBaseline()) return earlier;
  if (standings_.start_failures().SuspectsSource()) {
    if (std::optional<Point> unlike = MostUnlike(*space_, tried_for_baseline_)) return unlike;
  }
  const std::int64_t share = exhaustive_ ? budget_ : budget_ / 4;
  const bool in_order = proposed_ < std::clamp<std::int64_t>(share, 1, kMostBaselinesInOrder);
  while (in_order && next_rank_ < space_->size()) {
    Point point = space_->At(next_rank_++);
    if (!tried_for_baseline_.contains(point)) return point;
  }
  return strategy_->Ask();
}

void Explorer::Place(const Point& point) {
  strategy_->Adopt(point);
  const std::int64_t ordinal = proposed_++;
  const Values config = space_->ConfigOf(point);
  const TrialKeys keys(setting_, config, baseline_keys_ ? &*baseline_keys_ : nullptr);
  TrialSet found;
  std::vector<std::size_t> missing;
  for (std::size_t w = 0; w < setting_.workload_count(); ++w) {
    const StoredTrial* trial = reusable_.Find(keys, w);
    if (trial == nullptr) {
      missing.push_back(w);
      continue;
    }
    found.push_back(*trial);
    proposals_.reused.push_back({.slot = {setting_.search_id, ordinal, static_cast<int>(w)},
                                 .trial = *trial,
                                 .reused = true});
  }
  if (missing.empty()) {
    Record(found, /*reused=*/true);
    return;
  }
  pending_.insert(ordinal);
  proposals_.errands.push_back(
      MakeTrialErrand(setting_, standings_, ordinal, config, keys, missing));
}

void Explorer::Finish(std::int64_t ordinal, const TrialSet& trials) {
  pending_.erase(ordinal);
  if (trials.size() == setting_.workload_count()) Record(trials, /*reused=*/false);
}

void Explorer::Record(const TrialSet& trials, bool reused) {
  const Showing showing = ShowingOf(trials);
  const std::optional<Point> point = space_->PointOf(showing.config);
  if (!standings_.has_baseline()) {
    if (point) tried_for_baseline_.insert(*point);
    if (showing.failure() == nullptr) {
      RestoreBaseline(trials);
      proposals_.baseline = showing.config;
      may_place_reusable_ = true;
    } else if (setting_.plan.baseline()) {
      baseline_failure_ = "the baseline has to run, but " + DescribeFailure(showing);
    }
  }
  // Patience that ran out in the same search before has run out again; but what other searches
  // measured should not use it up.
  const bool tries_patience = !reused || setting_.terms.precedent == Precedent::kSucceeded;
  const std::optional<double> cost = standings_.Add(trials, tries_patience);
  if (!point) return;
  if (const auto effort = showing.effort()) {
    strategy_->Charge(*point, effort->compile_ms, effort->run_ms);
  }
  strategy_->Tell(*point, cost);
}

// An adaptive strategy's choices depend on the order in which results came, so it would not choose
// the stored configs again by itself. The same search as before gets all of them. Another gets the
// better ones, and keeps half of its budget for choices of its own.
void Explorer::PlaceBestReusable() {
  if (!adaptive_ && !exhaustive_) return;
  std::vector<std::pair<double, Point>> stored;
  for (const Point& point : reusable_.points()) {
    if (!space_->Contains(point) || tried_for_baseline_.contains(point)) continue;
    const Values config = space_->ConfigOf(point);
    const TrialSet trials = reusable_.FindAll(TrialKeys(setting_, config, &baseline_keys_.value()));
    if (trials.empty()) continue;
    const std::optional<Estimate> cost = standings_.CostOf(trials);
    stored.emplace_back(cost ? cost->median : std::numeric_limits<double>::infinity(), point);
  }
  std::ranges::sort(stored);
  const bool takes_all =
      std::cmp_equal(budget_, space_->size()) || setting_.terms.precedent != Precedent::kNone;
  const std::int64_t end = takes_all ? budget_ : (budget_ + 1) / 2;
  for (const auto& [cost, point] : stored) {
    if (proposed_ >= end) break;
    Place(point);
  }
}

}  // namespace tunefleet::server
