#include "server/scheduler/search/search_run.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/search/breaches.h"
#include "server/scheduler/search/priors.h"
#include "server/scheduler/search/work_items.h"
#include "server/store/node_inputs.h"
#include "server/store/problems.h"

namespace tunefleet::server {
namespace {

constexpr std::int64_t kOrdinalsPerRead = 2000;

bool WantsWarmStart(const Plan& plan, const Space& space) {
  const v1::Search& search = plan.job().search();
  const bool allowed = !search.has_warm_start() || search.warm_start();
  return allowed && space.size() > 1 && StrategyUsesPriors(search.strategy());
}

// A config whose lease was withdrawn has an empty set.
std::map<std::int64_t, TrialSet> ReadSets(Transaction& tx, std::int64_t search_id,
                                          const std::vector<std::int64_t>& ordinals,
                                          std::set<std::int64_t>* measured = nullptr) {
  std::map<std::int64_t, TrialSet> sets;
  if (ordinals.empty()) return sets;
  for (const std::int64_t ordinal : ordinals) sets[ordinal];
  for (PlacedTrial& placed : ReadSearchTrials(tx, search_id, ordinals)) {
    if (measured != nullptr && !placed.reused) measured->insert(placed.slot.ordinal);
    sets[placed.slot.ordinal].push_back(std::move(placed.trial));
  }
  return sets;
}

}  // namespace

std::int64_t PlannedTrials(const Plan& plan, const WorkloadGroup& group, const Space& space) {
  const std::uint64_t workloads = group.workloads.size();
  const std::uint64_t most = std::numeric_limits<std::int64_t>::max() / workloads;
  return static_cast<std::int64_t>(std::min(plan.TrialBudget(space.size()), most) * workloads);
}

SearchRun::SearchRun(Database& database, SearchContext context)
    : database_(database), context_(std::move(context)) {
  try {
    space_ = std::make_shared<const Space>(
        context_.plan.CheckedSpaceFor(context_.group, context_.limits));
    trials_.emplace(context_, *space_, leaderboard_);
  } catch (const Error& error) {
    space_fault_ = error.field().empty() ? error.what() : error.field() + ": " + error.what();
  }
}

std::chrono::nanoseconds SearchRun::Start(Transaction& tx) {
  const Plan& plan = context_.plan;
  context_.problem_ids =
      SaveProblems(tx, plan.kernel_hash(), context_.target_id, context_.group.workloads);
  started_ = StartSearch(tx, context_.search_id);
  status_ = started_.status;
  if (!is_searching() || !space_) return started_.age;
  WarmStart warm;
  if (WantsWarmStart(plan, *space_)) warm = FindWarmStart(tx, context_, started_.start_time);
  priors_ = std::move(warm.priors);
  status_.mutable_warm_start()->Assign(warm.sources.begin(), warm.sources.end());
  status_.mutable_trials()->set_planned(PlannedTrials(plan, context_.group, *space_));
  is_changed_ = true;
  return started_.age;
}

// The queue is read first. What leaves it afterwards is pending here, and collected later.
void SearchRun::Restore() {
  if (!space_) return Fail(space_fault_);
  if (started_.is_new) return;
  std::map<std::int64_t, v1::Lease> pending = database_.Transact([&](Transaction& tx) {
    return ReadQueuedWork(tx, context_.search_id, context_.fence.job_id);
  });
  final_is_queued_ = pending.erase(kFinalOrdinal) > 0;
  input_check_is_queued_ = pending.erase(kInputCheckOrdinal) > 0;

  const std::string baseline = started_.baseline ? ToJsonText(*started_.baseline) : "";
  std::optional<std::string> failure;
  VisitTrials([&](std::int64_t ordinal, const TrialSet& trials, bool reused) {
    if (failure || pending.contains(ordinal)) return;
    if (trials.front().config == baseline) {
      if (const MeasuredConfig measured = ToMeasuredConfig(trials); measured.failure() != nullptr) {
        failure = "the baseline has to run, but " + DescribeFailure(measured);
        return;
      }
      trials_->RestoreBaseline(trials);
    }
    trials_->RestoreFinished(ordinal, trials, reused);
  });
  if (failure) return Fail(*failure);
  if (!is_searching()) return trials_->Stop();
  for (const auto& [ordinal, lease] : pending) {
    trials_->RestorePending(ordinal, FromProto(lease.trial().config().values()));
  }
}

void SearchRun::VisitTrials(const std::function<void(std::int64_t, const TrialSet&, bool)>& visit) {
  const std::int64_t id = context_.search_id;
  const std::int64_t end =
      database_.Transact([&](Transaction& tx) { return ReadOrdinalEnd(tx, id); });
  for (std::int64_t first = 0; first < end; first += kOrdinalsPerRead) {
    std::vector<std::int64_t> ordinals(std::min(end - first, kOrdinalsPerRead));
    std::iota(ordinals.begin(), ordinals.end(), first);
    std::set<std::int64_t> measured;
    for (const auto& [ordinal, trials] : database_.Transact(
             [&](Transaction& tx) { return ReadSets(tx, id, ordinals, &measured); })) {
      if (!trials.empty()) visit(ordinal, trials, !measured.contains(ordinal));
    }
  }
}

JointMember SearchRun::TakeMember() {
  return {.space = space_,
          .workload = context_.group.workloads.front(),
          .weight = context_.group.share,
          .budget = static_cast<std::uint64_t>(trials_->budget()),
          .priors = std::move(priors_)};
}

void SearchRun::CheckInputs(Transaction& tx) {
  std::vector<v1::NodeInputs> inputs =
      OpenInputCheck(tx, context_.fence.job_id, context_.search_id, context_.problem_ids);
  input_check_is_queued_ = !inputs.empty();
  QueueInputChecks(tx, context_, std::move(inputs));
}

void SearchRun::ReadReusable(Transaction& tx, const std::vector<std::string>& drivers) {
  const std::set<std::string> unchanged =
      CloseInputCheck(tx, context_.search_id, context_.problem_ids);
  trials_->Offer(ReusableTrials(tx, context_, *space_, drivers, unchanged),
                 ReadDefaultBaselines(tx, context_.problem_ids.front()));
}

std::map<std::int64_t, TrialSet> SearchRun::ReadFinished(
    Transaction& tx, const std::vector<std::int64_t>& outstanding) {
  final_is_queued_ = std::ranges::binary_search(outstanding, kFinalOrdinal);
  input_check_is_queued_ = std::ranges::binary_search(outstanding, kInputCheckOrdinal);
  if (!trials_) return {};
  std::vector<std::int64_t> finished;
  for (const auto& [ordinal, point] : trials_->pending()) {
    if (!std::ranges::binary_search(outstanding, ordinal)) finished.push_back(ordinal);
  }
  return ReadSets(tx, context_.search_id, finished);
}

void SearchRun::Finish(const std::map<std::int64_t, TrialSet>& finished) {
  for (const auto& [ordinal, trials] : finished) trials_->Finish(ordinal, trials);
}

void SearchRun::SetDeadline(std::chrono::system_clock::time_point deadline) {
  *status_.mutable_deadline() = ToProto(deadline);
  is_changed_ = true;
}

Proposals SearchRun::TakeProposals() {
  Proposals proposals = trials_->TakeProposals();
  if (proposals.baseline) *status_.mutable_baseline() = ToProto(*proposals.baseline);
  if (const RankedConfig* leader = leaderboard_.leader();
      leader != nullptr &&
      (!status_.has_leader() || FromProto(status_.leader().config()) != leader->measured.config)) {
    *status_.mutable_leader() = leaderboard_.scorer().Describe(leader->measured);
    is_changed_ = true;
  }
  proposals.saves_status =
      std::exchange(is_changed_, false) || proposals.baseline || !proposals.reused.empty();
  return proposals;
}

void SearchRun::Store(Transaction& tx, const Proposals& proposals) const {
  InsertReusedTrials(tx, proposals.reused);
  if (proposals.baseline) {
    SaveBaseline(tx, context_.search_id, *proposals.baseline,
                 context_.plan.baseline() ? std::nullopt : std::optional(context_.problem_ids[0]));
  }
  if (proposals.saves_status) SaveSearch(tx, context_.fence.job_id, status_);
}

std::optional<std::string> SearchRun::FindLackOfWinner() const {
  if (auto obstacle = trials_->FindObstacle()) return obstacle;
  if (leaderboard_.leader() == nullptr) return leaderboard_.DescribeLackOfLeaders();
  return leaderboard_.FindDoubtAboutBaseline();
}

void SearchRun::Confine(const std::vector<std::int64_t>& ordinals,
                        const std::vector<v1::CoverScore>& scores) {
  status_.mutable_cover()->Assign(scores.begin(), scores.end());
  cover_board_.emplace(context_).TakeBaselineOf(leaderboard_);
  context_.cover.clear();
  for (const auto& [ordinal, trials] : database_.Transact(
           [&](Transaction& tx) { return ReadSets(tx, context_.search_id, ordinals); })) {
    cover_board_->Add(trials, /*tries_patience=*/false);
    context_.cover.push_back(ValuesFromJsonText(trials.front().config));
  }
}

void SearchRun::OpenFinal(std::chrono::nanoseconds search_time) {
  trials_->Stop();
  status_.set_message(leaderboard_.FindCaveat());
  status_ = Final().Open(status_, search_time);
  final_is_queued_ = true;
}

bool SearchRun::OverturnFailures() {
  const bool has_any = Final().Overturn();
  if (!cover_board_) return has_any;
  // A breach is not stored with the trial, which other jobs share.
  for (const auto& [config, breach] : cover_board_->breaches()) {
    leaderboard_.Disqualify(ValuesFromJsonText(config), breach);
  }
  return has_any;
}

void SearchRun::CloseFinal() {
  status_ = Final().Close(status_);
  final_is_queued_ = true;  // If it is held again.
}

// A lease that it shares with other searches stays for them.
void SearchRun::Fail(const std::string& message) {
  if (trials_) trials_->Stop();
  if (!is_searching() && !is_in_final()) return;
  status_.set_state(v1::SEARCH_STATE_FAILED);
  status_.set_message(message);
  TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    WithdrawLeases(tx, {context_.search_id}, context_.fence.job_id);
    if (!leaderboard_.has_baseline()) ExcuseCompileErrors(tx, context_.search_id);
    RecordBreaches(tx, context_, leaderboard_);
    SaveSearch(tx, context_.fence.job_id, status_);
  });
}

}  // namespace tunefleet::server
