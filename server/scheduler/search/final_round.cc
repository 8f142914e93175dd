#include "server/scheduler/search/final_round.h"

#include <algorithm>

#include "core/identity/record_digest.h"
#include "core/stats/leaders.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/search/errands.h"
#include "server/store/searches.h"

namespace tunefleet::server {
namespace {

// A final is held again when all of its leaders fail, or a stored best changes under it.
constexpr int kMostFinals = 5;

// Each contender is verified, timed and verified again.
constexpr int kFewestRuns = 2;

std::chrono::nanoseconds TimeOfOneRun(const Showing& showing) {
  std::chrono::duration<double, std::milli> time{};
  for (const v1::Measurement& measurement : showing.measurements) {
    time += decltype(time)(measurement.time_ms());
  }
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
      std::min<decltype(time)>(time, std::chrono::hours(24)));
}

std::vector<Values> RevokedIn(const std::vector<Seat>& seats) {
  std::vector<Values> revoked;
  for (const Seat& seat : seats) std::ranges::copy(seat.incumbent.revoked, back_inserter(revoked));
  return revoked;
}

void FailSearch(v1::SearchStatus& status, const std::string& message) {
  status.set_state(v1::SEARCH_STATE_FAILED);
  status.set_message(message);
}

std::string DescribeFruitless(const HeldFinal& held) {
  for (const Showing& showing : held.showings()) {
    if (showing.failure() == nullptr) continue;
    return "no config came through the final; " + DescribeFailure(showing);
  }
  return "no config that may win has a value for the objective in the final";
}

}  // namespace

std::string FinalRound::Key() const {
  const v1::Job& job = setting_.plan.job();
  RecordDigest digest;
  digest.Add("trials", standings_.Fingerprint());
  digest.Add("baseline", ToJsonText(standings_.scorer().baseline().config));
  digest.Add("objective", setting_.plan.objective().SerializeAsString());
  if (!standings_.scorer().ranks_by_time()) {
    for (const auto& each : job.metrics()) digest.Add("metric", each.SerializeAsString());
  }
  // They decide on which neighbours the contenders are checked.
  digest.Add("constraints", job.constraints_size());
  digest.AddEach("constraint", job.constraints());
  for (const auto& each : job.let()) digest.Add("let", each.SerializeAsString());
  for (std::size_t w = 0; w < setting_.workload_count(); ++w) {
    digest.Add("problem", setting_.problem_ids[w]);
    digest.Add("weight", ToText(Value(setting_.group.weights[w])));
  }
  return digest.FinishHex();
}

v1::FinalWork FinalRound::ChooseWork(const std::vector<Seat>& seats,
                                     std::chrono::nanoseconds search_time) const {
  const std::vector<const Standing*> leaders = standings_.Leaders(RevokedIn(seats));
  v1::FinalWork work;
  if (leaders.empty()) return work;

  std::vector<Values> contenders;
  std::chrono::nanoseconds round{};
  const auto enter = [&](const Values& config, const Showing& like) {
    if (std::ranges::count(contenders, config) > 0) return;
    contenders.push_back(config);
    round += TimeOfOneRun(like);
    *work.add_contenders()->mutable_values() = ToProto(config);
  };
  const Showing& baseline = standings_.scorer().baseline();
  const Showing& first = leaders.front()->showing;
  enter(baseline.config, baseline);
  enter(first.config, first);
  for (const Seat& seat : seats) {
    if (seat.contends) enter(FromProto(seat.incumbent.best.value().config()), first);
    for (const Rival& rival : seat.rivals) {
      if (rival.contends) enter(FromProto(rival.best.config()), first);
    }
  }

  // Under a time limit the final gets half as much again, and leaves out who does not fit in that.
  const v1::Search& search = setting_.plan.job().search();
  const auto share =
      search.has_max_time() ? FromProto(search.max_time()) / 2 : std::chrono::nanoseconds::max();
  for (const Standing* leader : leaders) {
    if ((round + TimeOfOneRun(leader->showing)) * kFewestRuns > share) break;
    enter(leader->showing.config, leader->showing);
  }
  *work.mutable_max_time() = ToProto(std::min(DefaultFinalTime(search_time, round), share));
  return work;
}

void FinalRound::QueueFinal(Transaction& tx, const v1::FinalWork& work,
                            v1::SearchStatus& status) const {
  const std::int64_t id = InsertFinal(tx, setting_.search_id, Key(), work);
  Queue(tx, setting_, {MakeFinalErrand(setting_, standings_, id, work)});
  status.set_state(v1::SEARCH_STATE_FINAL);
}

HeldFinal FinalRound::JudgeFinal(Transaction& tx, const StoredFinal& stored, bool is_replay) const {
  std::vector<std::string> configs;
  for (const v1::Config& contender : stored.work.contenders()) {
    configs.push_back(ToJsonText(FromProto(contender.values())));
  }
  return {setting_,
          space_,
          standings_,
          stored,
          {.seating = ReadSeats(tx, setting_),
           .failures = ReadFailures(tx, setting_.search_id, configs),
           .is_replay = is_replay}};
}

bool FinalRound::IsSettled(const HeldFinal& held) const {
  if (!held.verdict().winner || !held.verdict().complete) return false;
  if (held.HasGaps() && finals_held_ < 2) return false;
  // A winner whose betters have all failed has yet to meet those that came next.
  const std::vector<const Standing*> leaders = standings_.Leaders(RevokedIn(held.seats()));
  return leaders.empty() || std::ranges::count(held.finalists(), leaders.front()->showing.config,
                                               &Finalist::config) > 0;
}

v1::SearchStatus FinalRound::Open(const v1::SearchStatus& status,
                                  std::chrono::nanoseconds search_time) {
  search_time_ = search_time;
  return TransactUnder(database_, setting_.tenure, [&](Transaction& tx) {
    v1::SearchStatus next = status;
    const std::vector<Seat> seats = ReadSeats(tx, setting_).seats;
    std::optional<HeldFinal> earlier;
    if (const std::optional<StoredFinal> stored = FindDecisiveFinal(tx, Key())) {
      earlier.emplace(JudgeFinal(tx, *stored, /*is_replay=*/true));
    }
    // Only a fresh final may change what is served.
    if (earlier && IsSettled(*earlier) && !earlier->FindDoubt() && !earlier->ChangesAConfig()) {
      earlier->Conclude(tx, next);
    } else if (const auto work = ChooseWork(seats, search_time); !work.contenders().empty()) {
      QueueFinal(tx, work, next);
    } else {
      FailSearch(next, standings_.DescribeLackOfLeaders());
    }
    SaveSearch(tx, setting_.tenure.job_id, next);
    return next;
  });
}

void FinalRound::OverturnFailures(Transaction& tx, const HeldFinal& held) const {
  // The others were held to the baseline's outputs, so if it failed this says nothing about them.
  const bool lost_yardstick = setting_.plan.verification() == v1::VERIFICATION_BASELINE &&
                              held.finalists().front().fault.has_value();
  const std::size_t count = lost_yardstick ? 1 : held.showings().size();
  for (std::size_t index = 0; index < count; ++index) {
    const Showing& showing = held.showings()[index];
    const Standing* standing = standings_.Find(showing.config);
    if (!held.finalists()[index].fault || standing == nullptr) continue;
    for (std::size_t w = 0; w < setting_.workload_count(); ++w) {
      v1::Measurement failure = showing.measurements[w];
      if (failure.status() == v1::TRIAL_STATUS_OK || failure.blameless()) continue;
      failure.set_message("in the final: " + failure.message());
      OverturnTrial(tx, standing->trial_ids[w], failure);
    }
  }
}

void FinalRound::DropFailures(const HeldFinal& held) {
  const auto has_fault = [](const Finalist& finalist) { return finalist.fault.has_value(); };
  if (std::ranges::none_of(held.finalists(), has_fault)) return;
  TransactUnder(database_, setting_.tenure, [&](Transaction& tx) { OverturnFailures(tx, held); });
  for (const Finalist& finalist : held.finalists()) {
    if (has_fault(finalist)) standings_.Remove(finalist.config);
  }
}

v1::SearchStatus FinalRound::Close(const v1::SearchStatus& status) {
  const bool is_replay = ++finals_held_ > 1;
  // A cancelled job's final has left the queue too, but without a report.
  const StoredFinal stored = TransactUnder(database_, setting_.tenure, [&](Transaction& tx) {
    return FindFinalOf(tx, setting_.search_id).value();
  });
  DropFailures(
      database_.Transact([&](Transaction& tx) { return JudgeFinal(tx, stored, is_replay); }));
  return TransactUnder(database_, setting_.tenure, [&](Transaction& tx) {
    v1::SearchStatus next = status;
    const HeldFinal held = JudgeFinal(tx, stored, is_replay);
    const std::optional<std::string> doubt = held.FindDoubt();
    const v1::FinalWork again = ChooseWork(held.seats(), search_time_);
    if (!doubt && !IsSettled(held) && !again.contenders().empty() && finals_held_ < kMostFinals) {
      QueueFinal(tx, again, next);
    } else if (!doubt && held.verdict().winner) {
      held.Conclude(tx, next);
      if (!held.HasGaps()) MarkDecisive(tx, stored.id);
    } else {
      FailSearch(next, doubt.value_or(DescribeFruitless(held)));
    }
    SaveSearch(tx, setting_.tenure.job_id, next);
    held.RecordEvidence(tx);
    return next;
  });
}

}  // namespace tunefleet::server
