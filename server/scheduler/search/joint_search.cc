#include "server/scheduler/search/joint_search.h"

#include <algorithm>

#include "core/job/limits.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/search/work_items.h"

namespace tunefleet::server {
namespace {

// After this long, proposals are stored and other jobs get a turn.
constexpr std::chrono::milliseconds kProposingTurn(25);
constexpr std::chrono::milliseconds kShortestWait(100);

// Workloads that take turns on a device should have their buffers there together, and a worker
// keeps this much by default.
constexpr std::size_t kMostJointSearches = 32;
constexpr double kMostJointBytes = 2.0 * (1 << 30);
constexpr double kMostJointShareOfMemory = 1.0 / 8;

// By one config, which need not run.
double EstimateBufferBytes(const Plan& plan, const Values& workload, const Values& limits) {
  Values config;
  for (const v1::Parameter& parameter : plan.job().parameters()) {
    config[parameter.name()] = FromProto(parameter.values(0));
  }
  double bytes = 0;
  try {
    for (const ResolvedArgument& argument :
         plan.Resolve(plan.baseline().value_or(config), workload, limits).arguments) {
      bytes += static_cast<double>(argument.bytes());
    }
  } catch (const Error&) {
    return 0;
  }
  return bytes;
}

}  // namespace

std::size_t CountJointGroups(const Plan& plan, std::size_t first, const Values& limits) {
  const std::vector<WorkloadGroup>& groups = plan.groups();
  if (plan.job().search().has_max_configs()) return groups.size() - first;
  const std::size_t alike = GroupsPerSpecialization(plan);
  const std::size_t left = alike - first % alike;
  if (plan.job().winner() == v1::WINNER_AT_MOST || left == 1) return left;

  double room = kMostJointBytes;
  if (const auto memory = limits.find("memory_bytes"); memory != limits.end()) {
    room = std::min(room, AsNumber(memory->second).value_or(0) * kMostJointShareOfMemory);
  }
  std::size_t count = 0;
  for (; count < std::min(left, kMostJointSearches); ++count) {
    room -= EstimateBufferBytes(plan, groups[first + count].workloads.front(), limits);
    if (room < 0) break;
  }
  return std::max<std::size_t>(count, 1);
}

JointSearch::JointSearch(Database& database, const Clock& clock,
                         std::vector<SearchContext> contexts)
    : database_(database), clock_(clock) {
  for (SearchContext& each : contexts) searches_.emplace_back(database_, std::move(each));
  const auto age = TransactFenced(database_, context().fence, [&](Transaction& tx) {
    std::chrono::nanoseconds oldest{};
    for (SearchRun& search : searches_) oldest = std::max(oldest, search.Start(tx));
    return oldest;
  });
  start_time_ = clock_.Now() - age;
  std::vector<SearchTrials*> trials;
  std::vector<JointMember> members;
  for (SearchRun& search : searches_) {
    search.Restore();
    if (!search.has_space()) continue;
    trials.push_back(&search.trials());
    members.push_back(search.TakeMember());
  }
  if (Searching().empty()) return;
  chooser_.emplace(context().plan, context().terms, std::move(trials), std::move(members));
  if (context().plan.job().search().has_max_time()) SetDeadline();
}

std::vector<SearchRun*> JointSearch::Searching() {
  std::vector<SearchRun*> searching;
  for (SearchRun& search : searches_) {
    if (search.is_searching()) searching.push_back(&search);
  }
  return searching;
}

// The searches pool their time.
void JointSearch::SetDeadline() {
  const SearchRun& first = *Searching().front();
  const std::chrono::nanoseconds each = FromProto(context().plan.job().search().max_time());
  const auto pooled =
      std::min(each, std::chrono::nanoseconds(kMaxDuration) / std::ssize(searches_)) *
      std::ssize(searches_);
  const auto deadline = first.status().has_deadline() ? FromProto(first.status().deadline())
                                                      : first.start_time() + pooled;
  deadline_ = start_time_ + (deadline - first.start_time());
  for (SearchRun* search : Searching()) search->SetDeadline(deadline);
}

bool JointSearch::ended() const {
  return !chooser_ && std::ranges::none_of(searches_, &SearchRun::is_in_final);
}

std::int64_t JointSearch::Demand(std::int64_t slots) const {
  if (chooser_) return chooser_->Demand(slots);
  return std::ranges::count_if(searches_, &SearchRun::is_in_final);
}

void JointSearch::ReadReported(Transaction& tx, const Outstanding& outstanding) {
  reported_.clear();
  is_with_agents_ = false;
  for (SearchRun& search : searches_) {
    const auto found = outstanding.find(search.context().search_id);
    const QueuedWork& queued = found == outstanding.end() ? QueuedWork() : found->second;
    reported_.push_back(search.ReadFinished(tx, queued.ordinals));
    is_with_agents_ = is_with_agents_ || queued.is_with_agents || !reported_.back().empty();
    unfit_slots_ = std::max(unfit_slots_, queued.unfit_slots);
  }
}

void JointSearch::Collect() {
  for (std::size_t index = 0; index < reported_.size(); ++index) {
    searches_[index].Finish(reported_[index]);
  }
  reported_.clear();
  const Instant now = clock_.Now();
  const Instant::duration elapsed = now - std::exchange(last_collect_, now);
  if (is_with_agents_) return;
  // Time in which no agent works on them does not count.
  start_time_ += elapsed;
  if (deadline_ == Instant::max()) return;
  deadline_ += elapsed;
  for (SearchRun* search : Searching()) {
    search->SetDeadline(FromProto(search->status().deadline()) + elapsed);
  }
}

Instant JointSearch::Advance(std::int64_t slots, const std::vector<std::string>& drivers) {
  if (!chooser_) {
    CloseFinals();
    return Instant::max();
  }
  // However short the time limit, a candidate for the baseline is tried to the end.
  const bool is_late = clock_.Now() >= deadline_;
  bool is_cut_short = true;
  for (SearchRun* search : Searching()) {
    const Leaderboard& board = search->leaderboard();
    const bool has_tried_some =
        board.has_baseline() || (search->trials().pending().empty() && board.configs() > 0);
    if (is_late && has_tried_some) search->trials().Stop();
    is_cut_short = is_cut_short && is_late && has_tried_some;
  }
  bool is_provided_for = true;
  if (!is_cut_short && slots > 0 && OfferStoredTrials(drivers)) {
    is_provided_for = chooser_->Propose(slots, clock_, clock_.Now() + kProposingTurn);
    is_cut_short = context().terms.finishing && chooser_->Exhausted() &&
                   std::ranges::none_of(Searching(), [](SearchRun* search) {
                     return search->trials().SeeksBaseline();
                   });
  }
  StoreProposals();
  for (SearchRun* search : Searching()) {
    if (const auto obstacle = search->trials().FindObstacle()) search->Fail(*obstacle);
  }
  const bool is_idle = std::ranges::all_of(Searching(), [](SearchRun* search) {
    return search->trials().pending().empty() && !search->awaits_input_check();
  });
  if (is_cut_short || (is_idle && is_provided_for && chooser_->Exhausted())) {
    WithdrawPending();
    OpenFinals();
    return Instant::max();
  }
  if (!is_provided_for) return clock_.Now();
  // A deadline that is being postponed would otherwise stay just ahead.
  return is_late ? Instant::max() : std::max(deadline_, clock_.Now() + kShortestWait);
}

bool JointSearch::OfferStoredTrials(const std::vector<std::string>& drivers) {
  const auto is_checking = [this] {
    return std::ranges::any_of(Searching(), &SearchRun::awaits_input_check);
  };
  if (is_checking()) return false;
  if (context().terms.remeasure || drivers == drivers_) return true;
  TransactFenced(database_, context().fence, [&](Transaction& tx) {
    for (SearchRun* search : Searching()) {
      if (!has_checked_inputs_) search->CheckInputs(tx);
    }
    if (is_checking()) return;
    for (SearchRun* search : Searching()) search->ReadReusable(tx, drivers);
  });
  has_checked_inputs_ = is_checking();
  if (!has_checked_inputs_) drivers_ = drivers;
  return !has_checked_inputs_;
}

void JointSearch::StoreProposals() {
  std::vector<std::pair<const SearchRun*, Proposals>> all;
  std::vector<WorkItem> items;
  for (SearchRun* search : Searching()) {
    Proposals proposals = search->TakeProposals();
    std::ranges::move(proposals.items, std::back_inserter(items));
    if (proposals.saves_status) all.emplace_back(search, std::move(proposals));
  }
  if (all.empty() && items.empty()) return;
  items = JoinTrialItems(std::move(items));
  TransactFenced(database_, context().fence, [&](Transaction& tx) {
    for (const auto& [search, proposals] : all) search->Store(tx, proposals);
    Queue(tx, context(), items);
  });
}

// A search that has failed may have left leases that it shared.
void JointSearch::WithdrawPending() {
  std::vector<std::int64_t> ids;
  bool has_any = false;
  for (SearchRun& search : searches_) {
    if (search.is_in_final() || !search.has_space()) continue;
    ids.push_back(search.context().search_id);
    has_any = has_any || !search.trials().pending().empty() || search.awaits_input_check();
  }
  if (!has_any) return;
  TransactFenced(database_, context().fence, [&](Transaction& tx) {
    WithdrawLeases(tx, ids, context().fence.job_id);
    ReadReported(tx, ReadOutstanding(tx, context().fence.job_id));
  });
  Collect();
  StoreProposals();
}

void JointSearch::OpenFinals() {
  chooser_.reset();
  for (SearchRun* search : Searching()) {
    if (const auto lack = search->FindLackOfWinner()) search->Fail(*lack);
  }
  cover_.Choose(database_, searches_);
  for (SearchRun* search : Searching()) search->OpenFinal(SearchTime());
}

std::chrono::nanoseconds JointSearch::SearchTime() const {
  return (clock_.Now() - start_time_) / std::ssize(searches_);
}

// A config of a cover may fail in a final, so the cover waits for all, and is then chosen again.
void JointSearch::CloseFinals() {
  const auto is_held = [](const SearchRun& each) {
    return each.is_in_final() && !each.awaits_final();
  };
  if (context().plan.job().winner() == v1::WINNER_AT_MOST) {
    if (std::ranges::any_of(searches_, &SearchRun::awaits_final)) return;
    if (!cover_.is_chosen()) cover_.Choose(database_, searches_);
    const bool is_published = std::ranges::any_of(searches_, [](const SearchRun& each) {
      return each.status().state() == v1::SEARCH_STATE_SUCCEEDED;
    });
    bool has_failures = false;
    for (SearchRun& search : searches_) {
      if (!is_published && is_held(search)) has_failures |= search.OverturnFailures();
    }
    if (has_failures && cover_.Choose(database_, searches_)) {
      for (SearchRun& search : searches_) {
        if (is_held(search)) search.OpenFinal(SearchTime());
      }
    }
  }
  for (SearchRun& search : searches_) {
    if (is_held(search)) search.CloseFinal();
  }
}

}  // namespace tunefleet::server
