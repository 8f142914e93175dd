#include "agent/runner/timing_worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/runner/final_runner.h"
#include "agent/runner/further_checks.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/words.h"

namespace tunefleet::agent {
namespace {

RunContext WithRightOutputs(RunContext context) {
  BaselineRecord& record = context.record;
  if (!record.folder) record.folder = context.NewFolder();
  if (context.plan.compares_with_baseline()) context.source = context.baseline.config;
  context.right_outputs = record.folder->path();
  return context;
}

// Records the reference's outputs, if the job has one and they are not known. Returns what each
// trial is to say if it fails.
std::optional<v1::Measurement> RunReference(const RunContext& context) {
  BaselineRecord& record = context.record;
  if (context.plan.verification() != v1::VERIFICATION_REFERENCE || record.reference_ms ||
      record.reference_failure) {
    return record.reference_failure;
  }
  if (!context.reference)
    return Failed(v1::TRIAL_STATUS_MACHINE_ERROR, "the reference was not compiled");
  const Deadline start = std::chrono::steady_clock::now();
  const v1::Measurement outcome = context.RunReference(*context.reference, /*is_right=*/true);
  if (IsOk(outcome)) {
    record.reference_ms =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    return std::nullopt;
  }
  v1::Measurement failure = Failed(outcome.status(), "the reference failed: " + outcome.message());
  failure.set_blameless(true);
  if (failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR) record.reference_failure = failure;
  return failure;
}

// `elsewhere_ms` is its time on another device, if it has one.
v1::Measurement RunBaseline(const RunContext& context, std::optional<double> elsewhere_ms) {
  BaselineRecord& record = context.record;
  const v1::Measure& measure = context.plan.job().measure();
  worker::Trial trial;
  trial.set_record(context.source && !record.baseline_recorded);
  TimeLimits limits = TimeLimits::Of(measure, context.device);
  limits.launch =
      std::max(limits.launch, TimeLimits::Of(measure, context.device, elsewhere_ms).launch);
  const worker::Reply reply = context.RunTrial(context.baseline, trial, limits);

  record.baseline_changes_process = reply.changed_process();
  v1::Measurement measurement = reply.measurement();
  const bool outputs_right =
      IsOk(measurement) ||
      (reply.recorded() && measurement.status() == v1::TRIAL_STATUS_BAD_TIMING);
  if (trial.record()) record.baseline_recorded = outputs_right;
  if (IsOk(measurement)) {
    record.baseline_ms = measurement.time_ms();
    record.launch_ms = reply.launch_ms();
    measurement.set_baseline_ms(measurement.time_ms());
  }
  // Others can do without its time, but not without its outputs.
  record.baseline_ran = context.source ? record.baseline_recorded
                                       : measurement.status() != v1::TRIAL_STATUS_MACHINE_ERROR;
  return measurement;
}

// Runs the baseline unless it has run. Returns what each trial is to say if none can be judged.
std::optional<v1::Measurement> RequireBaseline(const RunContext& context,
                                               std::optional<double> elsewhere_ms) {
  if (context.record.baseline_ran) return std::nullopt;
  const v1::Measurement outcome = RunBaseline(context, elsewhere_ms);
  if (context.record.baseline_ran) return std::nullopt;
  return BaselineFailure(context.baseline.config, outcome,
                         outcome.node_fault() == v1::NODE_FAULT_LACK);
}

}  // namespace

v1::Measurement BaselineFailure(const Values& baseline, const v1::Measurement& failure,
                                bool lasting) {
  v1::Measurement trial =
      Failed(v1::TRIAL_STATUS_MACHINE_ERROR,
             fmt::format("the baseline ({}) failed on this device ({}): {}", ToText(baseline),
                         ToWord(failure.status()), failure.message()));
  if (lasting) trial.set_node_fault(v1::NODE_FAULT_UNFIT);
  return trial;
}

TimingWorker::TimingWorker(WorkerOptions options, Device device)
    : device_(std::move(device)), worker_(std::make_unique<ResidentWorker>(std::move(options))) {}

TimingWorker::~TimingWorker() = default;

v1::Measurement TimingWorker::Measure(const StagedJob& job, const TrialTask& task,
                                      BaselineRecord& record, const std::stop_token& stop) {
  const auto in_use = worker_->Use();
  const CompiledConfig& baseline = task.baseline ? *task.baseline : task.candidate;
  const RunContext context = WithRightOutputs({*worker_, job, device_, task.workload, baseline,
                                               task.reference, record, task.before_run, stop});
  if (auto failure = RunReference(context)) return *failure;
  if (baseline.config == task.candidate.config) return RunBaseline(context, task.baseline_ms);
  if (auto failure = RequireBaseline(context, task.baseline_ms)) return *failure;

  worker::Trial trial;
  if (task.leader_ms) {
    const bool scaled = task.baseline_ms && record.baseline_ms;
    trial.set_leader_ms(*task.leader_ms * (scaled ? *record.baseline_ms / *task.baseline_ms : 1));
  }
  if (record.baseline_ms) trial.set_baseline_ms(*record.baseline_ms);
  v1::Measurement measurement =
      context.RunTrial(task.candidate, trial, context.Limits()).measurement();
  if (measurement.disagrees() && context.source) {
    if (!record.baseline_again) {
      record.baseline_again = context.RunUntimed(baseline, /*is_right=*/false);
    }
    if (record.baseline_again->status() == v1::TRIAL_STATUS_WRONG_RESULT) {
      measurement = *record.baseline_again;
      measurement.set_blameless(true);
    }
  }
  // A fault that is quick and only shows on other data must not lead the search astray.
  if (IsOk(measurement) && (!trial.has_leader_ms() || measurement.time_ms() < trial.leader_ms())) {
    const auto again = CheckOnOtherData(context, task.candidate, /*only_other_ranges=*/true);
    if (again && !IsOk(*again)) measurement = *again;
  }
  measurement.set_baseline_ms(record.baseline_ms.value_or(0));
  return measurement;
}

std::vector<v1::Measurement> TimingWorker::HoldFinal(const StagedJob& job, const FinalTask& task,
                                                     BaselineRecord& record,
                                                     const std::stop_token& stop) {
  const auto in_use = worker_->Use();
  const RunContext context =
      WithRightOutputs({*worker_, job, device_, task.workload, task.contenders.at(0),
                        task.reference, record, task.before_run, stop});
  auto failure = RunReference(context);
  if (!failure) failure = RequireBaseline(context, std::nullopt);
  if (failure) return std::vector(task.contenders.size(), *failure);

  std::vector<std::optional<v1::Measurement>> on_other_data;
  FinalTask timed = task;
  timed.contenders.clear();
  for (const CompiledConfig& contender : task.contenders) {
    const auto& again = on_other_data.emplace_back(
        CheckOnOtherData(context, contender, /*only_other_ranges=*/false));
    // The others' speed-ups need the baseline's time in any case.
    if (!again || IsOk(*again) || timed.contenders.empty()) timed.contenders.push_back(contender);
  }
  std::vector<v1::Measurement> results = RunFinal(context, timed);
  for (std::size_t index = 0; index < on_other_data.size(); ++index) {
    const std::optional<v1::Measurement>& again = on_other_data[index];
    if (!again) continue;
    if (IsOk(*again)) {
      if (again->unverified().empty()) results[index].clear_unverified();
    } else if (index > 0) {
      results.insert(results.begin() + static_cast<std::ptrdiff_t>(index), *again);
    } else if (IsOk(results.front())) {
      results.front() = *again;
    }
  }
  CheckOnNeighbours(context, task, results);
  return results;
}

void TimingWorker::Tidy() { worker_->Tidy(); }

}  // namespace tunefleet::agent
