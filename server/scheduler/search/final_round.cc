#include "server/scheduler/search/final_round.h"

#include <algorithm>

#include "core/identity/record_digest.h"
#include "core/stats/leaders.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/search/breaches.h"
#include "server/scheduler/search/work_items.h"
#include "server/store/searches.h"

namespace tunefleet::server {
namespace {

// A final is held again when all of its leaders fail, or a stored best changes under it.
constexpr int kMostFinals = 5;

// Each contender is verified, timed and verified again.
constexpr int kFewestRuns = 2;

std::chrono::nanoseconds TimeOfOneRun(const MeasuredConfig& measured) {
  std::chrono::duration<double, std::milli> time{};
  for (const v1::Measurement& measurement : measured.measurements) {
    time += decltype(time)(measurement.time_ms());
  }
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
      std::min<decltype(time)>(time, std::chrono::hours(24)));
}

std::vector<Values> RevokedIn(const std::vector<WorkloadBests>& workload_bests) {
  std::vector<Values> revoked;
  for (const WorkloadBests& bests : workload_bests)
    std::ranges::copy(bests.current.revoked, back_inserter(revoked));
  return revoked;
}

void FailSearch(v1::SearchStatus& status, const std::string& message) {
  status.set_state(v1::SEARCH_STATE_FAILED);
  status.set_message(message);
}

std::string DescribeFruitless(const JudgedFinal& judged, const Leaderboard& leaderboard) {
  for (const MeasuredConfig& measured : judged.measured_configs()) {
    if (measured.failure() == nullptr) continue;
    return "no config came through the final; " + DescribeFailure(measured);
  }
  if (!leaderboard.breaches().empty()) return "in the final, " + leaderboard.DescribeBreaches();
  return "no config that may win has a value for the objective in the final";
}

}  // namespace

std::string FinalRound::Key() const {
  const v1::Job& job = context_.plan.job();
  RecordDigest digest;
  digest.Add("trials", leaderboard_.Fingerprint());
  digest.Add("baseline", ToJsonText(leaderboard_.scorer().baseline().config));
  digest.Add("objective", context_.plan.objective().SerializeAsString());
  if (const v1::Objective* second = context_.plan.second_objective()) {
    digest.Add("second", second->SerializeAsString());
  }
  for (const std::string& each : job.require()) digest.Add("require", each);
  if (!leaderboard_.scorer().ranks_by_time() || !job.require().empty()) {
    for (const auto& each : job.metrics()) digest.Add("metric", each.SerializeAsString());
  }
  // They decide on which neighbours the contenders are checked.
  digest.Add("constraints", job.constraints_size());
  digest.AddEach("constraint", job.constraints());
  for (const auto& each : job.let()) digest.Add("let", each.SerializeAsString());
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    digest.Add("problem", context_.problem_ids[w]);
    digest.Add("weight", ToText(Value(context_.group.weights[w])));
  }
  return digest.FinishHex();
}

v1::FinalWork FinalRound::ChooseWork(const std::vector<WorkloadBests>& workload_bests,
                                     const std::vector<WorkloadBests>& second_bests,
                                     std::chrono::nanoseconds search_time) const {
  std::vector<const RankedConfig*> leaders = leaderboard_.Leaders(RevokedIn(workload_bests));
  v1::FinalWork work;
  if (leaders.empty()) return work;

  std::vector<Values> contenders;
  std::chrono::nanoseconds round{};
  const auto enter = [&](const Values& config, const MeasuredConfig& like) {
    if (std::ranges::count(contenders, config) > 0) return;
    contenders.push_back(config);
    round += TimeOfOneRun(like);
    *work.add_contenders()->mutable_values() = ToProto(config);
  };
  const MeasuredConfig& baseline = leaderboard_.scorer().baseline();
  const MeasuredConfig& first = leaders.front()->measured;
  enter(baseline.config, baseline);
  enter(first.config, first);
  const auto second_leaders = leaderboard_.SecondLeaders(RevokedIn(second_bests));
  if (!second_leaders.empty()) {
    enter(second_leaders.front()->measured.config, second_leaders.front()->measured);
  }
  for (const auto* of_profile : {&workload_bests, &second_bests}) {
    for (const WorkloadBests& bests : *of_profile) {
      if (bests.contends) enter(FromProto(bests.current.best.value().config()), first);
      for (const Rival& rival : bests.rivals) {
        if (rival.contends) enter(FromProto(rival.best.config()), first);
      }
    }
  }
  const std::vector<const RankedConfig*> front = leaderboard_.Front(RevokedIn(workload_bests));
  leaders.insert(leaders.begin(), front.begin(), front.end());
  leaders.insert(leaders.end(), second_leaders.begin(), second_leaders.end());

  // Under a time limit the final gets half as much again, and leaves out who does not fit in that.
  const v1::Search& search = context_.plan.job().search();
  const auto share =
      search.has_max_time() ? FromProto(search.max_time()) / 2 : std::chrono::nanoseconds::max();
  for (const RankedConfig* leader : leaders) {
    if ((round + TimeOfOneRun(leader->measured)) * kFewestRuns > share) break;
    enter(leader->measured.config, leader->measured);
  }
  *work.mutable_max_time() = ToProto(std::min(DefaultFinalTime(search_time, round), share));
  return work;
}

void FinalRound::QueueFinal(Transaction& tx, const v1::FinalWork& work,
                            v1::SearchStatus& status) const {
  const std::int64_t id = InsertFinal(tx, context_.search_id, Key(), work);
  Queue(tx, context_, {MakeFinalItem(context_, leaderboard_, id, work)});
  status.set_state(v1::SEARCH_STATE_FINAL);
}

JudgedFinal FinalRound::JudgeFinal(Transaction& tx, const StoredFinal& stored,
                                   bool is_replay) const {
  std::vector<std::string> configs;
  for (const v1::Config& contender : stored.work.contenders()) {
    configs.push_back(ToJsonText(FromProto(contender.values())));
  }
  return {context_,
          space_,
          leaderboard_,
          stored,
          {.stored_bests = ReadStoredBests(tx, context_),
           .second_bests = ReadSecondBests(tx, context_),
           .failures = ReadFailures(tx, context_.search_id, configs),
           .is_replay = is_replay}};
}

bool FinalRound::IsSettled(const JudgedFinal& judged, bool may_have_gaps) const {
  if (!judged.verdict().winner || !judged.verdict().complete) return false;
  if (judged.HasGaps() && !may_have_gaps) return false;
  // A winner whose betters have all failed has yet to meet those that came next.
  const auto has_met = [&](const std::vector<const RankedConfig*>& leaders) {
    return leaders.empty() ||
           std::ranges::count(judged.finalists(), leaders.front()->measured.config,
                              &Finalist::config) > 0;
  };
  const JudgedFinal* second = judged.second_end();
  return has_met(leaderboard_.Leaders(RevokedIn(judged.workload_bests()))) &&
         (second == nullptr ||
          (second->verdict().complete &&
           has_met(leaderboard_.SecondLeaders(RevokedIn(second->workload_bests())))));
}

v1::SearchStatus FinalRound::Open(const v1::SearchStatus& status,
                                  std::chrono::nanoseconds search_time) {
  return TransactFenced(database_, context_.fence, [&](Transaction& tx) {
    v1::SearchStatus next = status;
    const std::vector<WorkloadBests> workload_bests = ReadStoredBests(tx, context_).workload_bests;
    const StoredBests second = ReadSecondBests(tx, context_).value_or(StoredBests());
    std::optional<JudgedFinal> earlier;
    if (const std::optional<StoredFinal> stored = FindDecisiveFinal(tx, Key())) {
      earlier.emplace(JudgeFinal(tx, *stored, /*is_replay=*/true));
    }
    // Only a fresh final may change what is served.
    if (earlier && IsSettled(*earlier, /*may_have_gaps=*/false) && !earlier->FindDoubt() &&
        !earlier->ChangesAConfig()) {
      earlier->Conclude(tx, next);
    } else if (const auto work = ChooseWork(workload_bests, second.workload_bests, search_time);
               !work.contenders().empty()) {
      QueueFinal(tx, work, next);
    } else {
      FailSearch(next, leaderboard_.DescribeLackOfLeaders());
      RecordBreaches(tx, context_, leaderboard_);
    }
    SaveSearch(tx, context_.fence.job_id, next);
    return next;
  });
}

std::vector<Values> FinalRound::OverturnFailures(Transaction& tx, const JudgedFinal& judged) const {
  // The others were held to the baseline's outputs, so if it failed this says nothing about them.
  const bool lost_baseline =
      context_.plan.compares_with_baseline() && judged.finalists().front().fault.has_value();
  const std::size_t count = lost_baseline ? 1 : judged.measured_configs().size();
  for (std::size_t index = 0; index < count; ++index) {
    const MeasuredConfig& measured = judged.measured_configs()[index];
    const RankedConfig* ranked = leaderboard_.Find(measured.config);
    if (!judged.finalists()[index].fault || ranked == nullptr) continue;
    for (std::size_t w = 0; w < context_.workload_count(); ++w) {
      v1::Measurement failure = measured.measurements[w];
      if (failure.status() == v1::TRIAL_STATUS_OK || failure.blameless()) continue;
      failure.set_message("in the final: " + failure.message());
      OverturnTrial(tx, ranked->trial_ids[w], failure);
    }
  }
  std::vector<Values> failed;
  for (const Finalist& finalist : judged.finalists()) {
    if (finalist.breach) leaderboard_.Disqualify(finalist.config, *finalist.breach);
    if (finalist.fault || finalist.breach) failed.push_back(finalist.config);
  }
  return failed;
}

v1::SearchStatus FinalRound::Decide(Transaction& tx, const StoredFinal& stored,
                                    const JudgedFinal& judged, v1::SearchStatus status) const {
  const std::optional<std::string> doubt = judged.FindDoubt();
  for (const Finalist& finalist : judged.finalists()) {
    if (finalist.breach) leaderboard_.Disqualify(finalist.config, *finalist.breach);
  }
  const JudgedFinal* second = judged.second_end();
  v1::FinalWork again =
      ChooseWork(judged.workload_bests(),
                 second == nullptr ? std::vector<WorkloadBests>() : second->workload_bests(), {});
  *again.mutable_max_time() = stored.work.max_time();
  if (!doubt && !IsSettled(judged, /*may_have_gaps=*/stored.number > 1) &&
      !again.contenders().empty() && stored.number < kMostFinals) {
    QueueFinal(tx, again, status);
  } else if (!doubt && judged.verdict().winner) {
    judged.Conclude(tx, status);
    if (!judged.HasGaps()) MarkDecisive(tx, stored.id);
  } else {
    FailSearch(status, doubt.value_or(DescribeFruitless(judged, leaderboard_)));
    RecordBreaches(tx, context_, leaderboard_);
  }
  SaveSearch(tx, context_.fence.job_id, status);
  judged.RecordEvidence(tx);
  return status;
}

bool FinalRound::Overturn() {
  const std::vector<Values> failed =
      TransactFenced(database_, context_.fence, [&](Transaction& tx) {
        const StoredFinal stored = FindFinalOf(tx, context_.search_id).value();
        return OverturnFailures(tx, JudgeFinal(tx, stored, /*is_replay=*/stored.number > 1));
      });
  for (const Values& config : failed) leaderboard_.Remove(config);
  return !failed.empty();
}

// If contenders have failed, it stores that first, and then judges again without them.
v1::SearchStatus FinalRound::Close(const v1::SearchStatus& status) {
  for (bool is_first = true;; is_first = false) {
    const auto next = TransactFenced(database_, context_.fence, [&](Transaction& tx) {
      const StoredFinal stored = FindFinalOf(tx, context_.search_id).value();
      const JudgedFinal judged = JudgeFinal(tx, stored, /*is_replay=*/stored.number > 1);
      const auto has_fault = [](const Finalist& finalist) { return finalist.fault.has_value(); };
      return is_first && std::ranges::any_of(judged.finalists(), has_fault)
                 ? std::nullopt
                 : std::optional(Decide(tx, stored, judged, status));
    });
    if (next) return *next;
    Overturn();
  }
}

}  // namespace tunefleet::server
