#include "server/scheduler/search/scorer.h"

#include <algorithm>
#include <limits>

#include "core/wire/values.h"

namespace tunefleet::server {

double CostOfObjective(double value, bool maximize) {
  // Positive values stay as they are. The others are folded in below the smallest of those.
  constexpr double kSmallest = 1e-60;
  constexpr double kLargest = 1e60;
  constexpr double kResolution = 1e-20;
  value = std::clamp(value, -kLargest, kLargest);
  const double positive =
      value >= kSmallest ? value : kSmallest / (1 + (kSmallest - value) / kResolution);
  return maximize ? 1 / positive : positive;
}

SearchContext WithObjectivesSwapped(SearchContext context) {
  context.plan = context.plan.WithObjectivesSwapped();
  return context;
}

Scorer::Scorer(const SearchContext& context, MeasuredConfig baseline)
    : Scorer(context, context.plan, std::move(baseline)) {
  if (plan_.second_objective() == nullptr) return;
  second_ = std::make_shared<Scorer>(Scorer(context, plan_.WithObjectivesSwapped(), baseline_));
}

Scorer::Scorer(const SearchContext& context, Plan plan, MeasuredConfig baseline)
    : context_(context),
      plan_(std::move(plan)),
      baseline_(std::move(baseline)),
      ranks_by_time_(std::ranges::all_of(context.group.workloads, [&](const Values& workload) {
        return context.plan.RanksByTime(workload, context.limits);
      })) {
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    baseline_costs_.push_back(
        CostOn(w, baseline_, baseline_.measurements[w].time_ms()).value_or(1));
  }
}

std::optional<double> Scorer::CostOn(std::size_t workload, const MeasuredConfig& measured,
                                     double time_ms) const {
  if (ranks_by_time_) return time_ms;
  const std::optional<double> value =
      plan_.ObjectiveAt(time_ms, measured.measurements[workload], measured.config,
                        context_.group.workloads[workload], context_.limits);
  if (!value) return std::nullopt;
  return CostOfObjective(*value, plan_.objective().maximize());
}

template <typename TimeOf>
std::optional<double> Scorer::Combine(const MeasuredConfig& measured, const TimeOf& time_of) const {
  double mean_gain = 0;
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    const std::optional<double> cost = CostOn(w, measured, time_of(measured.measurements[w]));
    if (!cost || context_.workload_count() == 1) return cost;
    mean_gain += context_.group.weights[w] * baseline_costs_[w] / *cost;
  }
  return 1 / mean_gain;
}

std::optional<WorkloadBreach> Scorer::FindBreach(const MeasuredConfig& measured) const {
  std::optional<WorkloadBreach> widest;
  if (measured.failure() != nullptr) return widest;
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    const Values& workload = context_.group.workloads[w];
    std::optional<Breach> breach =
        plan_.FindBreach(measured.measurements[w], measured.config, workload, context_.limits);
    if (!breach || (widest && widest->distance >= breach->distance)) continue;
    if (context_.workload_count() > 1) breach->text += " for " + ToText(workload);
    widest = {*std::move(breach), w};
  }
  return widest;
}

bool Scorer::HasValue(const MeasuredConfig& measured) const {
  return Combine(measured, std::mem_fn(&v1::Measurement::time_ms)).has_value();
}

std::optional<Estimate> Scorer::Cost(const MeasuredConfig& measured) const {
  if (measured.failure() != nullptr || FindBreach(measured)) return std::nullopt;
  if (second_ && !second_->HasValue(measured)) return std::nullopt;
  const auto median = Combine(measured, std::mem_fn(&v1::Measurement::time_ms));
  if (!median) return std::nullopt;
  const double early =
      Combine(measured, std::mem_fn(&v1::Measurement::time_low_ms)).value_or(*median);
  const double late =
      Combine(measured, std::mem_fn(&v1::Measurement::time_high_ms)).value_or(*median);
  return Estimate{.median = *median,
                  .low = std::min({early, late, *median}),
                  .high = std::max({early, late, *median})};
}

std::vector<double> Scorer::CostSamples(const MeasuredConfig& measured) const {
  int rounds = std::numeric_limits<int>::max();
  for (const v1::Measurement& measurement : measured.measurements) {
    rounds = std::min(rounds, std::max(measurement.samples_ms_size(), 1));
  }
  std::vector<double> costs;
  for (int round = 0; round < rounds; ++round) {
    const auto cost = Combine(measured, [round](const v1::Measurement& measurement) {
      return measurement.samples_ms().empty() ? measurement.time_ms()
                                              : measurement.samples_ms(round);
    });
    if (cost) costs.push_back(*cost);
  }
  return costs;
}

std::vector<double> Scorer::CostSamplesOn(std::size_t workload,
                                          const MeasuredConfig& measured) const {
  std::vector<double> costs;
  for (const double time_ms : measured.measurements[workload].samples_ms()) {
    if (const auto cost = CostOn(workload, measured, time_ms)) costs.push_back(*cost);
  }
  return costs;
}

double Scorer::MeanObjective(const MeasuredConfig& measured) const {
  double mean = 0;
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    const v1::Measurement& measurement = measured.measurements[w];
    const std::optional<double> value =
        plan_.ObjectiveAt(measurement.time_ms(), measurement, measured.config,
                          context_.group.workloads[w], context_.limits);
    mean += context_.group.weights[w] * value.value_or(0);
  }
  return mean;
}

v1::Contender Scorer::Describe(const MeasuredConfig& measured) const {
  std::vector<double> speedups;
  double mean_speedup = 0;
  for (std::size_t w = 0; w < context_.workload_count(); ++w) {
    const v1::Measurement& measurement = measured.measurements[w];
    const double weight = context_.group.weights[w];
    speedups.push_back(baseline_.measurements[w].time_ms() / measurement.time_ms());
    mean_speedup += weight * speedups.back();
  }
  v1::Contender contender;
  *contender.mutable_config() = ToProto(measured.config);
  contender.set_time_ms(measured.measurements.front().time_ms());
  contender.set_speedup(mean_speedup);
  contender.set_worst_speedup(std::ranges::min(speedups));
  contender.set_best_speedup(std::ranges::max(speedups));
  contender.set_objective(MeanObjective(measured));
  if (second_) contender.set_second_objective(second_->MeanObjective(measured));
  return contender;
}

}  // namespace tunefleet::server
