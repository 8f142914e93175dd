#include "server/scheduler/search/config_chooser.h"

#include <algorithm>
#include <limits>

#include "core/wire/values.h"
#include "server/scheduler/search/work_items.h"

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

ConfigChooser::ConfigChooser(const SearchContext& context, std::shared_ptr<const Space> space,
                             Leaderboard& leaderboard, std::vector<Prior> priors)
    : context_(context),
      space_(std::move(space)),
      leaderboard_(leaderboard),
      budget_(static_cast<std::int64_t>(std::min<std::uint64_t>(
          context.plan.TrialBudget(space_->size()), std::numeric_limits<std::int64_t>::max()))),
      exhaustive_(std::cmp_equal(budget_, space_->size()) &&
                  !MayStopEarly(context.plan.job().search())),
      adaptive_(IsAdaptive(context.plan)) {
  const v1::Search& search = context.plan.job().search();
  strategy_ = MakeStrategy(search.strategy(), {.space = space_,
                                               .seed = search.seed(),
                                               .budget = static_cast<std::uint64_t>(budget_),
                                               .options = FromProto(search.options()),
                                               .priors = std::move(priors)});
}

void ConfigChooser::RestoreBaseline(const TrialSet& trials) {
  leaderboard_.SetBaseline(trials);
  baseline_keys_.emplace(context_, leaderboard_.scorer().baseline().config, nullptr);
}

void ConfigChooser::RestoreFinished(std::int64_t ordinal, const TrialSet& trials, bool reused) {
  proposed_ = std::max(proposed_, ordinal + 1);
  if (trials.size() == context_.workload_count()) Record(trials, reused);
}

void ConfigChooser::RestorePending(std::int64_t ordinal, const Values& config) {
  proposed_ = std::max(proposed_, ordinal + 1);
  pending_.insert(ordinal);
  if (const std::optional<Point> point = space_->PointOf(config)) strategy_->Adopt(*point);
}

void ConfigChooser::Offer(ReusableTrials reusable, std::vector<Values> earlier_baselines) {
  reusable_ = std::move(reusable);
  earlier_baselines_ = std::move(earlier_baselines);
}

std::int64_t ConfigChooser::Window(std::int64_t slots) const {
  // With some leases waiting in the queue, a slot is refilled in the commit that frees it.
  if (exhaustive_ || !adaptive_) return slots + slots / 2;
  return std::min(slots, std::max(kPendingAlwaysAllowed, budget_ / 4));
}

std::int64_t ConfigChooser::Demand(std::int64_t slots) const {
  // A search under a time limit should not have to share its time with the next.
  if (context_.plan.job().search().has_max_time()) return Window(slots);
  const std::int64_t unproposed = Exhausted() ? 0 : std::min(budget_ - proposed_, slots);
  return std::min(Window(slots), std::ssize(pending_) + unproposed);
}

bool ConfigChooser::Exhausted() const {
  const v1::Search& search = context_.plan.job().search();
  return proposed_ >= budget_ || space_used_up_ || FindObstacle() ||
         (search.has_patience() && leaderboard_.configs_without_gain() >= search.patience());
}

std::optional<std::string> ConfigChooser::FindObstacle() const {
  if (auto breakdown = leaderboard_.FindBreakdown()) return breakdown;
  return baseline_failure_;
}

bool ConfigChooser::Propose(std::int64_t slots, const Clock& clock, Instant until) {
  while (true) {
    if (std::exchange(may_place_reusable_, false)) PlaceBestReusable();
    const bool seeking = !leaderboard_.has_baseline();
    if (Exhausted() || std::ssize(pending_) >= (seeking ? 1 : Window(slots))) return true;
    if (const std::optional<Point> point = seeking ? NextForBaseline() : strategy_->Ask()) {
      Place(*point);
    } else {
      space_used_up_ = true;
    }
    if (!may_place_reusable_ && clock.Now() >= until) return false;
  }
}

std::optional<Point> ConfigChooser::FindEarlierBaseline() const {
  for (const Values& config : earlier_baselines_) {
    std::optional<Point> point = space_->PointOf(config);
    if (!point || !space_->Contains(*point) || tried_for_baseline_.contains(*point)) continue;
    const TrialSet trials = reusable_.FindAll(TrialKeys(context_, config, nullptr));
    if (!trials.empty() && ToMeasuredConfig(trials).failure() == nullptr) return point;
  }
  return std::nullopt;
}

std::optional<Point> ConfigChooser::NextForBaseline() {
  if (const std::optional<Values>& named = context_.plan.baseline()) return space_->PointOf(*named);
  if (std::optional<Point> earlier = FindEarlierBaseline()) return earlier;
  if (leaderboard_.start_failures().SuspectsSource()) {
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

void ConfigChooser::Place(const Point& point) {
  strategy_->Adopt(point);
  const std::int64_t ordinal = proposed_++;
  const Values config = space_->ConfigOf(point);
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
  pending_.insert(ordinal);
  proposals_.items.push_back(MakeTrialItem(context_, leaderboard_, ordinal, config, keys, missing));
}

void ConfigChooser::Finish(std::int64_t ordinal, const TrialSet& trials) {
  pending_.erase(ordinal);
  if (trials.size() == context_.workload_count()) Record(trials, /*reused=*/false);
}

void ConfigChooser::Record(const TrialSet& trials, bool reused) {
  const MeasuredConfig measured = ToMeasuredConfig(trials);
  const std::optional<Point> point = space_->PointOf(measured.config);
  if (!leaderboard_.has_baseline()) {
    if (point) tried_for_baseline_.insert(*point);
    if (measured.failure() == nullptr) {
      RestoreBaseline(trials);
      proposals_.baseline = measured.config;
      may_place_reusable_ = true;
    } else if (context_.plan.baseline()) {
      baseline_failure_ = "the baseline has to run, but " + DescribeFailure(measured);
    }
  }
  // Patience that ran out in the same search before has run out again; but what other searches
  // measured should not use it up.
  const bool tries_patience = !reused || context_.terms.precedent == Precedent::kSucceeded;
  const std::optional<double> cost = leaderboard_.Add(trials, tries_patience);
  if (!point) return;
  if (const auto effort = measured.effort()) {
    strategy_->Charge(*point, effort->compile_ms, effort->run_ms);
  }
  strategy_->Tell(*point, cost);
}

// An adaptive strategy's choices depend on the order in which results came, so it would not choose
// the stored configs again by itself. The same search as before gets all of them. Another gets the
// better ones, and keeps half of its budget for choices of its own.
void ConfigChooser::PlaceBestReusable() {
  if (!adaptive_ && !exhaustive_) return;
  std::vector<std::pair<double, Point>> stored;
  for (const Point& point : reusable_.points()) {
    if (!space_->Contains(point) || tried_for_baseline_.contains(point)) continue;
    const Values config = space_->ConfigOf(point);
    const TrialSet trials = reusable_.FindAll(TrialKeys(context_, config, &baseline_keys_.value()));
    if (trials.empty()) continue;
    const std::optional<Estimate> cost = leaderboard_.CostOf(trials);
    stored.emplace_back(cost ? cost->median : std::numeric_limits<double>::infinity(), point);
  }
  std::ranges::sort(stored);
  const bool takes_all =
      std::cmp_equal(budget_, space_->size()) || context_.terms.precedent != Precedent::kNone;
  const std::int64_t end = takes_all ? budget_ : (budget_ + 1) / 2;
  for (const auto& [cost, point] : stored) {
    if (proposed_ >= end) break;
    Place(point);
  }
}

}  // namespace tunefleet::server
