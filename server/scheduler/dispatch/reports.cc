#include "server/scheduler/dispatch/reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/stats/estimate.h"
#include "core/wire/values.h"
#include "server/store/finals.h"
#include "server/store/node_inputs.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostReportTextBytes = 64 << 10;

int OutcomesOf(const v1::Lease& lease) {
  return lease.has_final() ? lease.final().contenders_size() : 1;
}

v1::Report FailedThroughout(const v1::Lease& lease, v1::TrialStatus status,
                            const std::string& message) {
  v1::Outcome outcome;
  for (int w = 0; w < lease.workloads_size(); ++w) {
    v1::Measurement& measurement = *outcome.add_measurements();
    measurement.set_status(status);
    measurement.set_message(message);
    measurement.set_blameless(true);
  }
  v1::Report report;
  for (int index = 0; index < OutcomesOf(lease); ++index) *report.add_outcomes() = outcome;
  return report;
}

void SoundStatus(v1::Measurement& m) {
  if (m.status() == v1::TRIAL_STATUS_UNSPECIFIED || !v1::TrialStatus_IsValid(m.status())) {
    m.set_message(fmt::format("the agent reported the unknown status {}: {}",
                              static_cast<int>(m.status()), m.message()));
    m.set_status(v1::TRIAL_STATUS_MACHINE_ERROR);
  }
  if (m.status() == v1::TRIAL_STATUS_MACHINE_ERROR) m.set_blameless(true);
  if (m.status() != v1::TRIAL_STATUS_OK) return;
  m.clear_blameless();
  if (IsPlausibleTime(m.time_ms()) && std::ranges::all_of(m.samples_ms(), IsPlausibleTime)) return;
  m.set_status(v1::TRIAL_STATUS_BAD_TIMING);
  m.set_message("the agent reported a time that cannot be right");
}

void SoundNumbers(v1::Measurement& m) {
  const auto or_zero = [](double ms) { return IsPlausibleTime(ms) ? ms : 0; };
  const double time_ms = m.status() == v1::TRIAL_STATUS_OK ? m.time_ms() : 0;
  const bool has_interval = time_ms > 0 && or_zero(m.time_low_ms()) > 0 &&
                            m.time_low_ms() <= time_ms && time_ms <= or_zero(m.time_high_ms());
  m.set_time_ms(time_ms);
  if (!has_interval) {
    m.set_time_low_ms(time_ms);
    m.set_time_high_ms(time_ms);
  }
  m.set_compile_ms(or_zero(m.compile_ms()));
  m.set_baseline_ms(or_zero(m.baseline_ms()));
  for (auto metric = m.mutable_metrics()->begin(); metric != m.mutable_metrics()->end();) {
    const bool is_sound = IsCleanText(metric->first) && std::isfinite(metric->second);
    metric = is_sound ? std::next(metric) : m.mutable_metrics()->erase(metric);
  }
}

}  // namespace

v1::Report SoundReport(const v1::Lease& lease, v1::Report report) {
  const auto has_every_workload = [&](const v1::Outcome& outcome) {
    return outcome.measurements_size() == lease.workloads_size();
  };
  if (report.outcomes_size() != OutcomesOf(lease) ||
      !std::ranges::all_of(report.outcomes(), has_every_workload)) {
    return FailedThroughout(lease, v1::TRIAL_STATUS_MACHINE_ERROR,
                            "the agent's report does not match its lease");
  }
  for (v1::Outcome& outcome : *report.mutable_outcomes()) {
    for (v1::Measurement& measurement : *outcome.mutable_measurements()) {
      SoundStatus(measurement);
      SoundNumbers(measurement);
      measurement.set_message(CleanText(measurement.message(), kMostReportTextBytes));
      measurement.set_output(CleanText(measurement.output(), kMostReportTextBytes));
    }
  }
  return report;
}

ReportedLease GiveUp(AbandonedLease lease, const Losses& limits) {
  const bool while_running = lease.losses.after_start >= limits.after_start;
  const std::string message =
      while_running
          ? fmt::format("its agent went down {} times while it ran", lease.losses.after_start)
          : fmt::format("{} agents went away with it", lease.losses.all);
  // In a final there is no telling which contender did it. Even a trial may only have been unlucky
  // with its nodes, so it is not held against the config in later jobs.
  const bool is_to_blame = while_running && !lease.item.final_id;
  v1::Report report = FailedThroughout(
      lease.item.lease, is_to_blame ? v1::TRIAL_STATUS_CRASHED : v1::TRIAL_STATUS_MACHINE_ERROR,
      message);
  return {.item = std::move(lease.item),
          .report = std::move(report),
          .provenance = std::move(lease.provenance)};
}

void StoreReports(Transaction& tx, std::vector<ReportedLease> reports) {
  std::vector<const v1::NodeInputs*> all_inputs;
  all_inputs.reserve(reports.size());
  for (const ReportedLease& reported : reports) all_inputs.push_back(&reported.report.inputs());
  const std::vector<std::string> digests = SaveNodeInputs(tx, all_inputs);

  std::vector<NewTrial> trials;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    auto& [item, report, provenance] = reports[index];
    tx.Announce(Topic::kReported, item.lease.job_id());
    if (item.lease.has_input_check()) continue;
    const std::string& inputs = digests[index];
    report.clear_inputs();
    report = SoundReport(item.lease, std::move(report));
    if (item.final_id) {
      SaveFinalReport(tx, *item.final_id, report, provenance);
      // A final that an earlier release queued names no problem.
      if (!inputs.empty() && !item.problem_ids.empty()) {
        SaveFinalInputs(tx, *item.final_id, item.problem_ids.front(), inputs);
      }
      continue;
    }
    const std::string config = ToJsonText(FromProto(item.lease.trial().config().values()));
    for (std::size_t w = 0; w < item.slots.size(); ++w) {
      trials.push_back({.slot = item.slots[w],
                        .problem_id = item.problem_ids[w],
                        .config = config,
                        .setup_key = item.setup_keys[w],
                        .baseline_key = item.baseline_keys[w],
                        .inputs = inputs,
                        .measurement = report.outcomes(0).measurements(static_cast<int>(w)),
                        .provenance = provenance});
    }
  }
  InsertTrials(tx, trials);
}

}  // namespace tunefleet::server
