#include "server/scheduler/search/search_run.h"

#include <algorithm>
#include <limits>

#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/search/priors.h"
#include "server/scheduler/search/work_items.h"
#include "server/store/node_inputs.h"
#include "server/store/problems.h"

namespace tunefleet::server {
namespace {

// After this long, proposals are stored and other jobs get a turn.
constexpr std::chrono::milliseconds kProposingTurn(25);
constexpr std::chrono::milliseconds kShortestWait(100);
constexpr std::int64_t kOrdinalsPerRead = 2000;

struct PlacedSet {
  TrialSet trials;
  bool reused = true;
};

std::map<std::int64_t, PlacedSet> ReadSets(Database& database, std::int64_t search_id,
                                           const std::vector<std::int64_t>& ordinals) {
  std::map<std::int64_t, PlacedSet> sets;
  for (PlacedTrial& placed : database.Transact(
           [&](Transaction& tx) { return ReadSearchTrials(tx, search_id, ordinals); })) {
    PlacedSet& set = sets[placed.slot.ordinal];
    set.trials.push_back(std::move(placed.trial));
    set.reused = set.reused && placed.reused;
  }
  return sets;
}

}  // namespace

std::int64_t PlannedTrials(const Plan& plan, const WorkloadGroup& group, const Space& space) {
  const std::uint64_t workloads = group.workloads.size();
  const std::uint64_t most = std::numeric_limits<std::int64_t>::max() / workloads;
  return static_cast<std::int64_t>(std::min(plan.TrialBudget(space.size()), most) * workloads);
}

SearchRun::SearchRun(Database& database, const Clock& clock, SearchContext context)
    : database_(database), clock_(clock), context_(std::move(context)) {
  const Plan& plan = context_.plan;
  const StartedSearch started = TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    context_.problem_ids =
        SaveProblems(tx, plan.kernel_hash(), context_.target_id, context_.group.workloads);
    context_.target = ReadTarget(tx, context_.target_id);
    return StartSearch(tx, context_.search_id);
  });
  context_.limits = FromProto(context_.target.limits());
  status_ = started.status;
  start_time_ = clock_.Now() - started.age;
  try {
    space_ = std::make_shared<const Space>(plan.CheckedSpaceFor(context_.group, context_.limits));
  } catch (const Error& error) {
    Fail(error.field().empty() ? error.what() : error.field() + ": " + error.what());
    return;
  }
  Prepare(started);
  Restore(started.baseline);
}

void SearchRun::Prepare(const StartedSearch& started) {
  const Plan& plan = context_.plan;
  WarmStart warm;
  if (WantsWarmStart(plan, space_->size())) {
    warm = database_.Transact(
        [&](Transaction& tx) { return FindWarmStart(tx, context_, started.start_time); });
  }
  status_.mutable_warm_start()->Assign(warm.sources.begin(), warm.sources.end());
  status_.mutable_trials()->set_planned(PlannedTrials(plan, context_.group, *space_));
  if (plan.job().search().has_max_time()) {
    if (!status_.has_deadline()) {
      *status_.mutable_deadline() =
          ToProto(started.start_time + FromProto(plan.job().search().max_time()));
    }
    deadline_ = start_time_ + (FromProto(status_.deadline()) - started.start_time);
  }
  chooser_ =
      std::make_unique<ConfigChooser>(context_, space_, leaderboard_, std::move(warm.priors));
  final_round_ = std::make_unique<FinalRound>(database_, context_, *space_, leaderboard_);
}

// The queue is read first. What leaves it afterwards is pending here, and collected later.
void SearchRun::Restore(const std::optional<Values>& baseline) {
  std::map<std::int64_t, Values> pending;
  const std::int64_t end = database_.Transact([&](Transaction& tx) {
    pending.clear();
    for (const WorkItem& item : ReadQueuedWork(tx, context_.search_id, context_.fence.job_id)) {
      pending[item.ordinal] = FromProto(item.lease.trial().config().values());
    }
    return ReadOrdinalEnd(tx, context_.search_id);
  });
  final_is_queued_ = pending.erase(kFinalOrdinal) > 0;
  input_check_is_queued_ = pending.erase(kInputCheckOrdinal) > 0;

  const std::string baseline_text = baseline ? ToJsonText(*baseline) : "";
  for (std::int64_t first = 0; first < end; first += kOrdinalsPerRead) {
    std::vector<std::int64_t> ordinals;
    for (std::int64_t ordinal = first; ordinal < std::min(end, first + kOrdinalsPerRead);
         ++ordinal) {
      if (!pending.contains(ordinal)) ordinals.push_back(ordinal);
    }
    for (const auto& [ordinal, set] : ReadSets(database_, context_.search_id, ordinals)) {
      if (set.trials.front().config == baseline_text) {
        if (const MeasuredConfig measured = ToMeasuredConfig(set.trials);
            measured.failure() != nullptr) {
          Fail("the baseline has to run, but " + DescribeFailure(measured));
          return;
        }
        chooser_->RestoreBaseline(set.trials);
      }
      chooser_->RestoreFinished(ordinal, set.trials, set.reused);
    }
  }
  for (const auto& [ordinal, config] : pending) chooser_->RestorePending(ordinal, config);
}

bool SearchRun::ended() const {
  return status_.state() != v1::SEARCH_STATE_SEARCHING && status_.state() != v1::SEARCH_STATE_FINAL;
}

std::int64_t SearchRun::Demand(std::int64_t slots) const {
  if (ended()) return 0;
  return status_.state() == v1::SEARCH_STATE_FINAL ? 1 : chooser_->Demand(slots);
}

void SearchRun::Collect(const std::vector<std::int64_t>& outstanding, bool with_agents) {
  if (ended()) return;
  final_is_queued_ = std::ranges::binary_search(outstanding, kFinalOrdinal);
  input_check_is_queued_ = std::ranges::binary_search(outstanding, kInputCheckOrdinal);
  std::vector<std::int64_t> finished;
  std::ranges::set_difference(chooser_->pending(), outstanding, std::back_inserter(finished));
  FinishPending(finished);
  const Instant now = clock_.Now();
  const Instant::duration elapsed = now - std::exchange(last_collect_, now);
  if (!with_agents && finished.empty()) PostponeDeadline(elapsed);
}

// Time in which no agent works on a search does not count.
void SearchRun::PostponeDeadline(Instant::duration by) {
  start_time_ += by;
  if (!status_.has_deadline() || status_.state() != v1::SEARCH_STATE_SEARCHING) return;
  deadline_ += by;
  *status_.mutable_deadline() = ToProto(FromProto(status_.deadline()) + by);
  status_changed_ = true;
}

void SearchRun::FinishPending(const std::vector<std::int64_t>& ordinals) {
  if (ordinals.empty()) return;
  std::map<std::int64_t, PlacedSet> sets = ReadSets(database_, context_.search_id, ordinals);
  for (const std::int64_t ordinal : ordinals) chooser_->Finish(ordinal, sets[ordinal].trials);
}

Instant SearchRun::Advance(std::int64_t slots, const std::vector<std::string>& drivers) {
  if (status_.state() == v1::SEARCH_STATE_FINAL && !final_is_queued_) {
    status_ = final_round_->Close(status_);
    final_is_queued_ = true;  // If it is held again.
  }
  if (status_.state() != v1::SEARCH_STATE_SEARCHING) return Instant::max();

  // However short the time limit, a candidate for the baseline is tried to the end.
  const bool has_tried_some =
      leaderboard_.has_baseline() || (chooser_->pending().empty() && leaderboard_.configs() > 0);
  const bool is_late = has_tried_some && clock_.Now() >= deadline_;
  bool is_provided_for = true;
  if (!is_late && slots > 0 && OfferStoredTrials(drivers)) {
    is_provided_for = chooser_->Propose(slots, clock_, clock_.Now() + kProposingTurn);
  }
  StoreProposals();
  if (is_late || chooser_->FindObstacle()) WithdrawPending();
  const bool is_idle = chooser_->pending().empty() && !input_check_is_queued_;
  if (is_idle && (is_late || chooser_->Exhausted())) EndSearching();
  if (!is_provided_for) return clock_.Now();
  // A deadline that is being postponed would otherwise stay just ahead.
  const bool awaits_deadline = leaderboard_.has_baseline() && !is_late;
  return awaits_deadline ? std::max(deadline_, clock_.Now() + kShortestWait) : Instant::max();
}

bool SearchRun::OfferStoredTrials(const std::vector<std::string>& drivers) {
  if (input_check_is_queued_) return false;
  if (context_.terms.remeasure || drivers == drivers_) return true;
  if (!std::exchange(has_checked_inputs_, true)) {
    input_check_is_queued_ = TransactFenced(database_, context_.fence, [&](Transaction& tx) {
      std::vector<v1::NodeInputs> inputs =
          OpenInputCheck(tx, context_.fence.job_id, context_.search_id, context_.problem_ids);
      const bool has_any = !inputs.empty();
      QueueInputChecks(tx, context_, std::move(inputs));
      return has_any;
    });
    if (input_check_is_queued_) return false;
  }
  has_checked_inputs_ = false;
  drivers_ = drivers;
  auto [reusable, baselines] = database_.Transact([&](Transaction& tx) {
    const std::set<std::string> unchanged =
        CloseInputCheck(tx, context_.search_id, context_.problem_ids);
    return std::pair(ReusableTrials(tx, context_, *space_, drivers, unchanged),
                     ReadDefaultBaselines(tx, context_.problem_ids.front()));
  });
  chooser_->Offer(std::move(reusable), std::move(baselines));
  return true;
}

void SearchRun::StoreProposals() {
  const Proposals proposals = chooser_->TakeProposals();
  if (proposals.baseline) *status_.mutable_baseline() = ToProto(*proposals.baseline);
  if (const RankedConfig* leader = leaderboard_.leader();
      leader != nullptr &&
      (!status_.has_leader() || FromProto(status_.leader().config()) != leader->measured.config)) {
    *status_.mutable_leader() = leaderboard_.scorer().Describe(leader->measured);
    status_changed_ = true;
  }
  if (proposals.empty() && !status_changed_) return;
  TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    InsertReusedTrials(tx, proposals.reused);
    Queue(tx, context_, proposals.items);
    if (proposals.baseline) {
      SaveBaseline(
          tx, context_.search_id, *proposals.baseline,
          context_.plan.baseline() ? std::nullopt : std::optional(context_.problem_ids[0]));
    }
    if (status_changed_ || proposals.baseline || !proposals.reused.empty()) {
      SaveSearch(tx, context_.fence.job_id, status_);
    }
  });
  status_changed_ = false;
}

void SearchRun::WithdrawPending() {
  if (!std::exchange(input_check_is_queued_, false) && chooser_->pending().empty()) return;
  TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    WithdrawLeases(tx, context_.search_id, context_.fence.job_id);
  });
  FinishPending({chooser_->pending().begin(), chooser_->pending().end()});
}

void SearchRun::EndSearching() {
  if (const auto obstacle = chooser_->FindObstacle()) {
    Fail(*obstacle);
  } else if (leaderboard_.leader() == nullptr) {
    Fail(leaderboard_.DescribeLackOfLeaders());
  } else if (const auto doubt = leaderboard_.FindDoubtAboutBaseline()) {
    Fail(*doubt);
  } else {
    status_.set_message(leaderboard_.FindCaveat());
    status_ = final_round_->Open(status_, clock_.Now() - start_time_);
    final_is_queued_ = true;
  }
}

void SearchRun::Fail(const std::string& message) {
  status_.set_state(v1::SEARCH_STATE_FAILED);
  status_.set_message(message);
  TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    WithdrawLeases(tx, context_.search_id, context_.fence.job_id);
    if (!leaderboard_.has_baseline()) ExcuseCompileErrors(tx, context_.search_id);
    SaveSearch(tx, context_.fence.job_id, status_);
  });
}

}  // namespace tunefleet::server
