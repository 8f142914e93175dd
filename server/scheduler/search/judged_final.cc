#include "server/scheduler/search/judged_final.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/search/pareto.h"
#include "core/wire/values.h"
#include "server/scheduler/search/neighbour_report.h"
#include "server/scheduler/search/publication.h"
#include "server/store/faults.h"

namespace tunefleet::server {
namespace {

std::vector<MeasuredConfig> MeasuredIn(const StoredFinal& held) {
  std::vector<MeasuredConfig> measured_configs;
  for (int index = 0; index < held.work.contenders_size(); ++index) {
    const auto& measurements = held.report.value().outcomes(index).measurements();
    measured_configs.push_back({.config = FromProto(held.work.contenders(index).values()),
                                .measurements = {measurements.begin(), measurements.end()}});
  }
  return measured_configs;
}

// Sensors are read once for each contender, and NVML gives power to within 5%.
constexpr double kSensorMargin = 0.05;

double MarginFor(const Plan& plan) { return plan.objective_reads_sensors() ? kSensorMargin : 0; }

bool IsOwnFault(const v1::Measurement& failure, bool counts_timeout) {
  if (failure.blameless() || failure.status() == v1::TRIAL_STATUS_BAD_TIMING) return false;
  return counts_timeout || failure.status() != v1::TRIAL_STATUS_TIMEOUT;
}

void FindFault(const MeasuredConfig& measured, const FinalEvidence& known, Finalist& finalist) {
  const auto blame = [&](const MeasuredConfig& failed) {
    finalist.fault = DescribeFailure(failed);
    finalist.disagrees = failed.failure()->disagrees();
  };
  if (measured.failure() != nullptr && IsOwnFault(*measured.failure(), known.is_replay)) {
    blame(measured);
    return;
  }
  const std::string config = ToJsonText(measured.config);
  for (const StoredTrial& trial : known.failures) {
    if (trial.config == config && IsOwnFault(trial.measurement, /*counts_timeout=*/false)) {
      blame(ToMeasuredConfig({trial}));
    }
  }
}

}  // namespace

JudgedFinal::JudgedFinal(const SearchContext& context, const Space& space,
                         const Leaderboard& leaderboard, const StoredFinal& held,
                         FinalEvidence known)
    : context_(context),
      stored_bests_(std::move(known.stored_bests)),
      measured_configs_(MeasuredIn(held)),
      scorer_(context, measured_configs_.at(0).failure() == nullptr
                           ? measured_configs_[0]
                           : leaderboard.scorer().baseline()) {
  for (const MeasuredConfig& measured : measured_configs_) {
    const std::optional<Point> point = space.PointOf(measured.config);
    Finalist finalist{
        .config = measured.config,
        .in_space = point && space.Contains(*point) && !context.IsOutsideCover(measured.config)};
    FindFault(measured, known, finalist);
    if (!finalist.fault) Score(measured, leaderboard, finalist);
    for (std::size_t w = 0; w < measured.measurements.size(); ++w) {
      if (!measured.measurements[w].unverified().empty()) finalist.unverified.insert(w);
    }
    finalists_.push_back(std::move(finalist));
  }
  rules_ = {.verification = context.plan.verification(), .margin = MarginFor(context.plan)};
  if (scorer_.second() != nullptr) {
    rules_.other_margin = MarginFor(context.plan.WithObjectivesSwapped());
  }
  DistrustUncheckedBests();
  verdict_ = Judge(finalists_, stored_bests_.workload_bests, rules_);
  if (!known.second_bests) return;
  second_context_ = std::make_unique<SearchContext>(WithObjectivesSwapped(context));
  second_end_ = std::make_unique<JudgedFinal>(*second_context_, space, leaderboard, held,
                                              FinalEvidence{.stored_bests = *known.second_bests,
                                                            .failures = known.failures,
                                                            .is_replay = known.is_replay});
}

void JudgedFinal::Score(const MeasuredConfig& measured, const Leaderboard& leaderboard,
                        Finalist& finalist) const {
  const auto earlier = leaderboard.breaches().find(ToJsonText(measured.config));
  finalist.breach =
      earlier == leaderboard.breaches().end() ? scorer_.FindBreach(measured) : earlier->second;
  const std::optional<Estimate> cost = scorer_.Cost(measured);
  if (!cost || finalist.breach) return;
  finalist.cost = cost->median;
  finalist.costs = scorer_.CostSamples(measured);
  if (const Scorer* other = scorer_.second()) {
    finalist.other_cost = other->Cost(measured).value().median;
    finalist.other_costs = other->CostSamples(measured);
  }
}

// A best from before checks had to be able to fail is not verified if its own cannot.
void JudgedFinal::DistrustUncheckedBests() {
  for (std::size_t w = 0; w < stored_bests_.workload_bests.size(); ++w) {
    WorkloadBests& bests = stored_bests_.workload_bests[w];
    const Finalist* holder = FindHolder(bests, finalists_);
    if (holder == nullptr || !holder->unverified.contains(w)) continue;
    v1::Best& best = bests.current.best.value();
    if (best.has_passed_neighbours() || TrustIn(best.verified()) > TrustIn(rules_.verification))
      continue;
    best.set_verified(v1::VERIFICATION_NONE);
    bests.outdated = true;
  }
}

bool JudgedFinal::HasGaps() const {
  for (std::size_t index = 0; index < measured_configs_.size(); ++index) {
    if (measured_configs_[index].failure() != nullptr && !finalists_[index].fault) return true;
  }
  return false;
}

std::optional<std::string> JudgedFinal::FindDoubt() const {
  const Plan& plan = context_.plan;
  if (!plan.compares_with_baseline()) return std::nullopt;
  const Finalist& baseline = finalists_.front();
  if (baseline.fault) {
    return "the baseline failed in the final, so nothing is verified; " + *baseline.fault;
  }
  if (plan.baseline()) return std::nullopt;
  std::size_t own = 0;
  std::size_t disagreeing = 0;
  for (std::size_t index = 0; index < finalists_.size(); ++index) {
    const Finalist& finalist = finalists_[index];
    if (!finalist.in_space) continue;
    ++own;
    const v1::Measurement* failure = measured_configs_[index].failure();
    if (failure == nullptr) continue;
    disagreeing += failure->disagrees() ? 1 : 0;
    if (failure->metrics().contains(kOverwrittenMetric)) {
      return DoubtBaseline(baseline.config, "in the final, " + ToText(finalist.config) +
                                                " writes elements that are left alone by");
    }
  }
  if (2 * disagreeing <= own) return FindDoubtFromStoredBests();
  return DoubtBaseline(
      baseline.config,
      fmt::format("{} of the {} configs in the final disagree with", disagreeing, own));
}

std::optional<std::string> JudgedFinal::FindDoubtFromStoredBests() const {
  std::vector<const v1::Best*> stored;
  for (const WorkloadBests& bests : stored_bests_.workload_bests) {
    if (bests.current.best) stored.push_back(&*bests.current.best);
    for (const Rival& rival : bests.rivals) {
      if (rival.is_own || rival.is_senior) stored.push_back(&rival.best);
    }
  }
  for (const v1::Best* best : stored) {
    if (TrustIn(best->verified()) <= TrustIn(rules_.verification)) continue;
    const auto holder = std::ranges::find(finalists_, FromProto(best->config()), &Finalist::config);
    if (holder == finalists_.end() || !holder->disagrees) continue;
    return DoubtBaseline(
        finalists_.front().config,
        fmt::format("the stored best ({}) was verified against known outputs, and disagrees with",
                    ToText(holder->config)));
  }
  return std::nullopt;
}

bool JudgedFinal::ChangesAConfig() const {
  if (second_end_ && second_end_->ChangesAConfig()) return true;
  return std::ranges::any_of(verdict_.rulings, [](const Ruling& ruling) {
    return ruling.change && ruling.change != v1::BEST_CHANGE_CONFIRMED;
  });
}

void JudgedFinal::RecordEvidence(Transaction& tx) const {
  // The others were held to the baseline's outputs, so if it failed this says nothing about them.
  const bool lost_baseline = context_.plan.compares_with_baseline() && finalists_.front().fault;
  const std::vector<Values>& workloads = context_.group.workloads;
  std::vector<Fault> faults;
  std::vector<Fault> on_neighbours;
  // There, a baseline that nobody named may well be the wrong one.
  const bool neighbours_convict =
      !context_.plan.compares_with_baseline() || context_.plan.baseline();
  std::vector<Values> passed;
  for (std::size_t index = 0; index < (lost_baseline ? 1 : measured_configs_.size()); ++index) {
    const Values& config = measured_configs_[index].config;
    for (std::size_t w = 0; w < workloads.size(); ++w) {
      const v1::Measurement& m = measured_configs_[index].measurements[w];
      const bool clears = index == verdict_.winner && m.unverified().empty();
      if (m.status() != v1::TRIAL_STATUS_OK && IsOwnFault(m, /*counts_timeout=*/false)) {
        faults.push_back({config, workloads[w], m.status(), m.message(), m.disagrees()});
      }
      if (clears) passed.push_back(workloads[w]);
      for (NeighbourOutcome& outcome : NeighboursIn(m)) {
        if (!outcome.passed()) {
          on_neighbours.push_back({config, std::move(outcome.workload), outcome.status,
                                   outcome.message,
                                   outcome.status == v1::TRIAL_STATUS_WRONG_RESULT});
        } else if (clears) {
          passed.push_back(std::move(outcome.workload));
        }
      }
    }
  }
  const std::int64_t job_id = context_.fence.job_id;
  if (!passed.empty() && !FindDoubt()) {
    ClearFaults(tx, job_id, context_.target_id, measured_configs_[verdict_.winner.value()].config,
                passed);
  }
  RecordFaults(tx, job_id, context_.target_id, faults);
  RecordFaults(tx, job_id, context_.target_id, on_neighbours);
  WithdrawFailedBests(tx, context_.search_id, faults);
  if (neighbours_convict) WithdrawFailedBests(tx, context_.search_id, on_neighbours);
}

void JudgedFinal::Publish(Transaction& tx, v1::SearchStatus& status) const {
  PublishWinner(tx,
                {context_, stored_bests_, scorer_, measured_configs_, finalists_, rules_, verdict_},
                status);
}

void JudgedFinal::ConcludeFront(Transaction& tx, v1::SearchStatus& status) const {
  std::vector<std::size_t> eligible;
  std::vector<CostPair> costs;
  for (const std::size_t index : verdict_.ranking) {
    const Finalist& finalist = finalists_[index];
    if (!MayWin(finalist, workload_bests()) || !MayWin(finalist, second_end_->workload_bests())) {
      continue;
    }
    eligible.push_back(index);
    costs.push_back({.first = finalist.cost.value(), .second = finalist.other_cost.value()});
  }
  for (const std::size_t place : ParetoFront(costs)) {
    *status.add_front() = scorer_.Describe(measured_configs_[eligible[place]]);
  }
  if (!second_end_->verdict_.winner) return;
  v1::SearchStatus second;
  second_end_->Publish(tx, second);
  if (second.message().empty()) return;
  status.set_message(fmt::format("{}{}for the profile {}, {}", status.message(),
                                 status.message().empty() ? "" : "; ",
                                 second_context_->plan.profile(), second.message()));
}

void JudgedFinal::Conclude(Transaction& tx, v1::SearchStatus& status) const {
  Publish(tx, status);
  if (second_end_) ConcludeFront(tx, status);
  for (const std::size_t index : verdict_.ranking) {
    *status.add_finalists() = scorer_.Describe(measured_configs_[index]);
  }
  status.set_state(v1::SEARCH_STATE_SUCCEEDED);
}

}  // namespace tunefleet::server
