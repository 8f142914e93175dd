#include "server/scheduler/search/config_chooser.h"

#include <algorithm>
#include <set>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

// A strategy learns nothing from pending configs, so no more than this many, or a quarter of its
// budget, are pending at once. A larger fleet works on other searches instead.
constexpr std::int64_t kPendingAlwaysAllowed = 16;

// Searches that have their baselines wait for one that has not, until it has tried this many.
constexpr std::int64_t kCandidatesAwaited = 4;

}  // namespace

ConfigChooser::ConfigChooser(const Plan& plan, const JobTerms& terms,
                             std::vector<SearchTrials*> searches, std::vector<JointMember> members)
    : plan_(plan),
      is_adaptive_(StrategyIsAdaptive(plan.job().search().strategy())),
      is_repeat_(terms.precedent != Precedent::kNone),
      is_finishing_(terms.finishing),
      searches_(std::move(searches)) {
  const v1::Search& search = plan.job().search();
  JointSetup setup{
      .members = std::move(members), .seed = search.seed(), .options = FromProto(search.options())};
  if (search.has_max_configs()) setup.max_configs = search.max_configs();
  if (plan.job().winner() == v1::WINNER_AT_MOST) setup.at_most = plan.job().at_most();
  strategy_ = MakeJointStrategy(search.strategy(), setup);
}

std::int64_t ConfigChooser::Window(std::int64_t slots) const {
  // With some leases waiting in the queue, a slot is refilled in the commit that frees it.
  if (!is_adaptive_ || std::ranges::all_of(searches_, &SearchTrials::is_exhaustive)) {
    return slots + slots / 2;
  }
  const std::int64_t budget = std::ranges::max(searches_, {}, &SearchTrials::budget)->budget();
  return std::min(slots, std::max(kPendingAlwaysAllowed, budget / 4));
}

std::int64_t ConfigChooser::CountPendingConfigs() const {
  if (searches_.size() == 1) return std::ssize(searches_.front()->pending());
  std::set<Point> configs;
  for (const SearchTrials* search : searches_) {
    for (const auto& [ordinal, point] : search->pending()) configs.insert(point);
  }
  return std::ssize(configs);
}

// In the search that has the most.
std::int64_t ConfigChooser::CountTrialsLeft(std::int64_t at_most) const {
  std::int64_t left = 0;
  for (const SearchTrials* search : searches_) {
    if (!search->HasStopped()) left = std::max(left, std::min(search->budget_left(), at_most));
  }
  return left;
}

std::int64_t ConfigChooser::Demand(std::int64_t slots) const {
  // A search under a time limit should not have to share its time with the next.
  if (plan_.job().search().has_max_time()) return Window(slots);
  return std::min(Window(slots),
                  CountPendingConfigs() + (Exhausted() ? 0 : CountTrialsLeft(slots)));
}

bool ConfigChooser::Exhausted() const {
  return CountTrialsLeft(1) == 0 ||
         (has_asked_in_vain_ && std::ranges::none_of(searches_, &SearchTrials::has_waiting));
}

bool ConfigChooser::HasConfigsLeft(std::int64_t of) const {
  return !plan_.job().search().has_max_configs() || std::ssize(configs_) < of;
}

// The searches take turns, so that one lease can hold a candidate for all.
bool ConfigChooser::PlaceCandidatesAndWaiting(const Clock& clock, Instant until) {
  while (true) {
    bool has_placed = false;
    for (SearchTrials* search : searches_) {
      has_placed |= search->PlaceNext(HasConfigsLeft(plan_.job().search().max_configs() / 2));
    }
    if (!has_placed) return true;
    TellStrategy();
    if (clock.Now() >= until) return false;
  }
}

bool ConfigChooser::AwaitsBaselines() const {
  bool has_use_for_config = false;
  for (const SearchTrials* search : searches_) {
    const bool has_candidate = search->SeeksBaseline() && !search->pending().empty();
    if (has_candidate && search->placed() <= kCandidatesAwaited) return true;
    has_use_for_config |= !has_candidate && !search->HasStopped() && search->budget_left() > 0;
  }
  return !has_use_for_config;
}

bool ConfigChooser::Propose(std::int64_t slots, const Clock& clock, Instant until) {
  TellStrategy();
  for (std::int64_t room = Window(slots) - CountPendingConfigs();;) {
    if (!PlaceCandidatesAndWaiting(clock, until)) return false;
    if (AwaitsBaselines()) return true;
    PlaceBestReusable();
    for (SearchTrials* search : searches_) {
      if (is_finishing_ && !search->SeeksBaseline()) search->Stop();
    }
    TellStrategy();
    if (room <= 0 || has_asked_in_vain_ || Exhausted()) return true;
    const std::optional<JointStrategy::Proposal> proposal = strategy_->Ask();
    has_asked_in_vain_ = !proposal;
    if (!proposal) return true;
    bool needs_device = false;
    for (const std::size_t member : proposal->members) {
      SearchTrials& search = *searches_[member];
      const std::size_t before = search.pending().size();
      search.Propose(proposal->point);
      needs_device |= search.pending().size() > before || search.has_waiting();
    }
    if (needs_device) --room;
    if (clock.Now() >= until) return false;
  }
}

// The searches take turns, so that they share a max_configs. As with their own budgets, half of it
// is kept for new choices.
void ConfigChooser::PlaceBestReusable() {
  std::vector<std::vector<Point>> stored;
  std::size_t longest = 0;
  for (SearchTrials* search : searches_) {
    longest = std::max(longest, stored.emplace_back(search->TakeBestReusable()).size());
  }
  const v1::Search& limits = plan_.job().search();
  const std::int64_t most = is_repeat_ ? limits.max_configs() : (limits.max_configs() + 1) / 2;
  for (std::size_t rank = 0; rank < longest; ++rank) {
    for (std::size_t member = 0; member < searches_.size(); ++member) {
      if (rank >= stored[member].size() || searches_[member]->budget_left() == 0) continue;
      const Point& point = stored[member][rank];
      if (limits.has_max_configs()) TellStrategy();
      if (configs_.contains(point) || HasConfigsLeft(most)) searches_[member]->Place(point);
    }
  }
}

void ConfigChooser::TellStrategy() {
  // A cover needs its configs timed on all workloads, so there they run out of patience together.
  const bool heeds_patience = plan_.job().winner() != v1::WINNER_AT_MOST ||
                              std::ranges::all_of(searches_, [](const SearchTrials* search) {
                                return search->HasStopped() || search->IsOutOfPatience();
                              });
  const bool counts_configs = plan_.job().search().has_max_configs();
  for (std::size_t member = 0; member < searches_.size(); ++member) {
    for (const auto& [point, result] : searches_[member]->TakeEvents()) {
      if (!result) {
        strategy_->Adopt(member, point);
        if (counts_configs) ++configs_[point];
        continue;
      }
      has_asked_in_vain_ = false;
      if (result->is_free) {
        strategy_->Refund(member, point);
        if (counts_configs && --configs_[point] == 0) configs_.erase(point);
      }
      if (result->effort) {
        strategy_->Charge(member, point, result->effort->compile_ms, result->effort->run_ms);
      }
      if (result->second_cost) strategy_->TellSecond(member, point, *result->second_cost);
      strategy_->Tell(member, point, result->cost);
    }
    if (heeds_patience && searches_[member]->IsOutOfPatience()) searches_[member]->Stop();
    if (searches_[member]->HasStopped()) strategy_->Close(member);
  }
}

}  // namespace tunefleet::server
