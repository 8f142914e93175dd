#include "server/scheduler/miss_job.h"

#include <algorithm>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

bool IsWithin(const v1::Bounds& bounds, const Value& value, const Value& like) {
  const bool is_of_its_kind =
      std::holds_alternative<std::int64_t>(value) ||
      (std::holds_alternative<double>(value) && value.index() == like.index());
  return is_of_its_kind && AsNumber(like) && AsNumber(FromProto(bounds.low())) <= AsNumber(value) &&
         AsNumber(value) <= AsNumber(FromProto(bounds.high()));
}

bool IsVariantOf(const Values& wanted, const Values& own, const v1::TuneOnMiss& tune) {
  return wanted.size() == own.size() && std::ranges::all_of(own, [&](const auto& entry) {
           const auto value = wanted.find(entry.first);
           if (value == wanted.end()) return false;
           const auto bounds = tune.bounds().find(entry.first);
           return value->second == entry.second ||
                  (bounds != tune.bounds().end() &&
                   IsWithin(bounds->second, value->second, entry.second));
         });
}

}  // namespace

std::optional<v1::Job> JobForMiss(const Plan& parent, const Values& workload,
                                  const Values& limits) {
  const auto has_variant = [&](const WorkloadGroup& group) {
    return std::ranges::any_of(group.workloads, [&](const Values& own) {
      return IsVariantOf(workload, own, parent.job().tune_on_miss());
    });
  };
  if (std::ranges::none_of(parent.groups(), has_variant)) return std::nullopt;

  v1::Job job = parent.job();
  job.set_name(parent.name());
  job.clear_tune_on_miss();
  job.clear_targets();
  job.clear_winner();
  job.clear_at_most();
  job.clear_weights();
  job.clear_workloads();
  Values run_time = workload;
  for (v1::Parameter& axis : *job.mutable_specialize()) {
    axis.clear_values();
    *axis.add_values() = ToProto(run_time.extract(axis.name()).mapped());
  }
  if (!run_time.empty()) *job.add_workloads()->mutable_values() = ToProto(run_time);
  if (parent.baseline() &&
      !parent.Admits(*parent.baseline(), {.workloads = {workload}, .weights = {1}}, limits)) {
    job.clear_baseline();
  }
  return job;
}

}  // namespace tunefleet::server
