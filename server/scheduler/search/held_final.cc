#include "server/scheduler/search/held_final.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

std::vector<Showing> ShowingsOf(const StoredFinal& held) {
  std::vector<Showing> showings;
  for (int index = 0; index < held.work.contenders_size(); ++index) {
    const auto& measurements = held.report.value().outcomes(index).measurements();
    showings.push_back({.config = FromProto(held.work.contenders(index).values()),
                        .measurements = {measurements.begin(), measurements.end()}});
  }
  return showings;
}

// Sensors are read once for each contender, and NVML gives power to within 5%.
constexpr double kSensorMargin = 0.05;
constexpr std::size_t kMostStoredContenders = 32;

bool IsOwnFault(const v1::Measurement& failure, bool counts_timeout) {
  if (failure.blameless() || failure.status() == v1::TRIAL_STATUS_BAD_TIMING) return false;
  return counts_timeout || failure.status() != v1::TRIAL_STATUS_TIMEOUT;
}

void FindFault(const Showing& showing, const FinalContext& context, Finalist& finalist) {
  const auto blame = [&](const Showing& failed) {
    finalist.fault = DescribeFailure(failed);
    finalist.disagrees = failed.failure()->disagrees();
  };
  if (showing.failure() != nullptr && IsOwnFault(*showing.failure(), context.is_replay)) {
    blame(showing);
    return;
  }
  const std::string config = ToJsonText(showing.config);
  for (const StoredTrial& trial : context.failures) {
    if (trial.config == config && IsOwnFault(trial.measurement, /*counts_timeout=*/false)) {
      blame(ShowingOf({trial}));
    }
  }
}

}  // namespace

std::vector<Seat> ReadSeats(Transaction& tx, const SearchSetting& setting) {
  const Plan& plan = setting.plan;
  std::vector<Seat> seats;
  std::map<Values, bool> admitted;
  std::set<Values> contending;
  for (Incumbent& incumbent : ReadIncumbents(tx, setting.problem_ids, plan.profile())) {
    const Values& workload = setting.group.workloads[seats.size()];
    Seat& seat = seats.emplace_back(Seat{.incumbent = std::move(incumbent)});
    if (!seat.incumbent.best) continue;
    const v1::Best& best = *seat.incumbent.best;
    const Values config = FromProto(best.config());
    if (!admitted.contains(config))
      admitted[config] = plan.Admits(config, setting.group, setting.limits);
    seat.admitted = admitted[config];
    if (seat.admitted && contending.size() < kMostStoredContenders) contending.insert(config);
    seat.contends = contending.contains(config);
    seat.outdated = best.job_name() != plan.name() ||
                    best.usage().SerializeAsString() != plan.UsageFor(workload).SerializeAsString();
  }
  return seats;
}

HeldFinal::HeldFinal(const SearchSetting& setting, const Space& space, const Standings& standings,
                     const StoredFinal& held, FinalContext context)
    : setting_(setting),
      seats_(std::move(context.seats)),
      showings_(ShowingsOf(held)),
      scorer_(setting,
              showings_.at(0).failure() == nullptr ? showings_[0] : standings.scorer().baseline()) {
  for (const Showing& showing : showings_) {
    const std::optional<Point> point = space.PointOf(showing.config);
    Finalist finalist{.config = showing.config, .in_space = point && space.Contains(*point)};
    FindFault(showing, context, finalist);
    if (const std::optional<Estimate> cost = scorer_.Cost(showing); cost && !finalist.fault) {
      finalist.cost = cost->median;
      finalist.costs = scorer_.CostSamples(showing);
    }
    finalists_.push_back(std::move(finalist));
  }
  const bool by_sensor = setting.plan.needs_sensors() && !scorer_.ranks_by_time();
  verdict_ =
      Judge(finalists_, seats_,
            {.verification = setting.plan.verification(), .margin = by_sensor ? kSensorMargin : 0});
}

bool HeldFinal::HasGaps() const {
  for (std::size_t index = 0; index < showings_.size(); ++index) {
    if (showings_[index].failure() != nullptr && !finalists_[index].fault) return true;
  }
  return false;
}

std::optional<std::string> HeldFinal::FindDoubt() const {
  const Plan& plan = setting_.plan;
  if (plan.verification() != v1::VERIFICATION_BASELINE) return std::nullopt;
  const Finalist& baseline = finalists_.front();
  if (baseline.fault) {
    return "the baseline failed in the final, so nothing is verified; " + *baseline.fault;
  }
  if (plan.baseline()) return std::nullopt;
  for (const Seat& seat : seats_) {
    const Finalist* holder = FindHolder(seat, finalists_);
    if (holder == nullptr || !holder->disagrees) continue;
    if (TrustIn(seat.incumbent.best.value().verified()) <= TrustIn(plan.verification())) continue;
    return DoubtBaseline(
        baseline.config,
        fmt::format("the stored best ({}) was verified against known outputs, and disagrees with",
                    ToText(holder->config)));
  }
  return std::nullopt;
}

bool HeldFinal::ChangesAConfig() const {
  return std::ranges::any_of(verdict_.rulings, [](const Ruling& ruling) {
    return ruling.change && ruling.change != v1::BEST_CHANGE_CONFIRMED;
  });
}

v1::Result HeldFinal::ResultOn(std::size_t workload) const {
  const Plan& plan = setting_.plan;
  const Showing& winner = showings_[verdict_.winner.value()];
  const Values& values = setting_.group.workloads[workload];
  v1::Result result;
  *result.mutable_workload() = ToProto(values);
  *result.mutable_config() = ToProto(winner.config);
  v1::Measurement& measurement = *result.mutable_measurement() = winner.measurements[workload];
  for (const auto& [name, value] :
       plan.Metrics(measurement, winner.config, values, setting_.limits)) {
    (*measurement.mutable_metrics())[name] = value;
  }
  measurement.clear_samples_ms();
  measurement.clear_output();
  result.set_baseline_ms(scorer_.baseline().measurements[workload].time_ms());
  result.set_speedup(result.baseline_ms() / measurement.time_ms());
  result.set_verified(plan.verification());
  result.set_profile(plan.profile());
  result.set_served(verdict_.rulings[workload].served);
  return result;
}

v1::Best HeldFinal::BestFrom(const v1::Result& result, std::size_t workload) const {
  v1::Best best;
  best.set_kernel_hash(setting_.plan.kernel_hash());
  *best.mutable_target() = setting_.target;
  *best.mutable_workload() = result.workload();
  best.set_profile(result.profile());
  *best.mutable_config() = result.config();
  best.set_time_ms(result.measurement().time_ms());
  best.set_time_low_ms(result.measurement().time_low_ms());
  best.set_time_high_ms(result.measurement().time_high_ms());
  best.set_speedup(result.speedup());
  *best.mutable_metrics() = result.measurement().metrics();
  // The same config keeps the better of its verifications.
  const bool is_confirmed = verdict_.rulings[workload].change == v1::BEST_CHANGE_CONFIRMED;
  best.set_verified(is_confirmed
                        ? std::ranges::max(result.verified(),
                                           seats_[workload].incumbent.best.value().verified(), {},
                                           TrustIn)
                        : result.verified());
  best.set_job_id(setting_.tenure.job_id);
  best.set_job_name(setting_.plan.name());
  *best.mutable_usage() = setting_.plan.UsageFor(setting_.group.workloads[workload]);
  return best;
}

void HeldFinal::Conclude(Transaction& tx, v1::SearchStatus& status) const {
  for (std::size_t w = 0; w < setting_.workload_count(); ++w) {
    const v1::Result& result = *status.add_results() = ResultOn(w);
    const Ruling& ruling = verdict_.rulings[w];
    if (ruling.change) {
      PublishBest(tx, setting_.problem_ids[w], seats_[w].incumbent.revision, BestFrom(result, w),
                  *ruling.change, ruling.reason);
    } else if (!ruling.served) {
      status.set_message(ruling.reason);
    }
  }
  for (const std::size_t index : verdict_.ranking) {
    *status.add_finalists() = scorer_.Describe(showings_[index]);
  }
  status.set_state(v1::SEARCH_STATE_SUCCEEDED);
}

}  // namespace tunefleet::server
