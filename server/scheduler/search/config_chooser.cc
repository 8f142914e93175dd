#include "server/scheduler/search/config_chooser.h"

#include <algorithm>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

// A strategy learns nothing from pending configs, so no more than this many, or a quarter of its
// budget, are pending at once. A larger fleet works on other searches instead.
constexpr std::int64_t kPendingAlwaysAllowed = 16;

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

bool ConfigChooser::Exhausted() const { return has_asked_in_vain_ || CountTrialsLeft(1) == 0; }

bool ConfigChooser::Propose(std::int64_t slots, const Clock& clock, Instant until) {
  for (SearchTrials* search : searches_) {
    while (search->SeeksBaseline() && search->pending().empty()) {
      search->PlaceNextForBaseline();
      if (clock.Now() >= until) return false;
    }
  }
  if (std::ranges::any_of(searches_, &SearchTrials::SeeksBaseline)) return true;
  PlaceBestReusable();
  if (is_finishing_) std::ranges::for_each(searches_, &SearchTrials::Stop);
  TellStrategy();
  for (std::int64_t room = Window(slots) - CountPendingConfigs(); room > 0 && !Exhausted();) {
    const std::optional<JointStrategy::Proposal> proposal = strategy_->Ask();
    has_asked_in_vain_ = !proposal;
    if (!proposal) break;
    bool needs_device = false;
    for (const std::size_t member : proposal->members) {
      SearchTrials& search = *searches_[member];
      const std::size_t before = search.pending().size();
      search.Place(proposal->point);
      needs_device = needs_device || search.pending().size() > before;
    }
    if (needs_device) --room;
    TellStrategy();
    if (clock.Now() >= until) return false;
  }
  return true;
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
      if (limits.has_max_configs()) {
        TellStrategy();
        if (!configs_.contains(point) && std::ssize(configs_) >= most) continue;
      }
      searches_[member]->Place(point);
    }
  }
}

void ConfigChooser::TellStrategy() {
  for (std::size_t member = 0; member < searches_.size(); ++member) {
    for (const auto& [point, result] : searches_[member]->TakeEvents()) {
      strategy_->Adopt(member, point);
      if (plan_.job().search().has_max_configs()) configs_.insert(point);
      if (!result) continue;
      has_asked_in_vain_ = false;
      if (result->is_free) strategy_->Refund(member, point);
      if (result->effort) {
        strategy_->Charge(member, point, result->effort->compile_ms, result->effort->run_ms);
      }
      if (result->second_cost) strategy_->TellSecond(member, point, *result->second_cost);
      strategy_->Tell(member, point, result->cost);
    }
    if (searches_[member]->HasStopped()) strategy_->Close(member);
  }
}

}  // namespace tunefleet::server
