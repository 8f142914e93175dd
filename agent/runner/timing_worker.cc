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

// Fills in a BaselineRecord, and judges configs by it. It lasts for one call of TimingWorker.
class WorkloadRunner {
 public:
  WorkloadRunner(ResidentWorker& worker, const Device& device, const StagedJob& job,
                 const auto& task, const CompiledConfig& baseline, BaselineRecord& record,
                 const std::stop_token& stop)
      : worker_(worker),
        context_{job, *job.plan, device, task.workload, task.before_run, stop, worker.options()},
        baseline_(baseline),
        reference_(task.reference),
        record_(record) {
    // Workers keep right outputs by their folder, so a job with only expected files has one too.
    if (!record.folder && VerifiesBy(v1::VERIFICATION_EXPECTED))
      record.folder = context_.NewFolder();
    if (VerifiesBy(v1::VERIFICATION_BASELINE)) context_.source = baseline.config;
    if (record.folder) context_.right_outputs = record.folder->path();
  }

  v1::Measurement Measure(const TrialTask& task) {
    if (auto failure = RunReference()) return *failure;
    if (baseline_.config == task.candidate.config) return RunBaseline(task.baseline_ms);
    if (auto failure = RequireBaseline(task.baseline_ms)) return *failure;

    worker::Trial trial;
    if (task.leader_ms) {
      const bool scaled = task.baseline_ms && record_.baseline_ms;
      trial.set_leader_ms(*task.leader_ms *
                          (scaled ? *record_.baseline_ms / *task.baseline_ms : 1));
    }
    if (record_.baseline_ms) trial.set_baseline_ms(*record_.baseline_ms);
    v1::Measurement measurement =
        RunTrial(worker_, context_, task.candidate, trial, Limits()).measurement();
    if (measurement.disagrees() && context_.source) {
      if (!record_.baseline_again) {
        record_.baseline_again =
            RunUntimed(worker_, context_, baseline_, /*record=*/false, Limits());
      }
      if (record_.baseline_again->status() == v1::TRIAL_STATUS_WRONG_RESULT) {
        measurement = *record_.baseline_again;
        measurement.set_blameless(true);
      }
    }
    // A fault that is quick and only shows on signed data must not lead the search astray.
    if (IsOk(measurement) &&
        (!trial.has_leader_ms() || measurement.time_ms() < trial.leader_ms())) {
      const auto again = Checks().OnOtherData(task.candidate, baseline_, reference_, record_.other,
                                              /*only_signed=*/true);
      if (again && !IsOk(*again)) measurement = *again;
    }
    measurement.set_baseline_ms(record_.baseline_ms.value_or(0));
    return measurement;
  }

  std::vector<v1::Measurement> HoldFinal(const FinalTask& task) {
    auto failure = RunReference();
    if (!failure) failure = RequireBaseline(std::nullopt);
    if (failure) return std::vector(task.contenders.size(), *failure);

    context_.changes_process = record_.baseline_changes_process;
    FurtherChecks checks = Checks();
    std::vector<std::optional<v1::Measurement>> on_other_data;
    FinalTask timed = task;
    timed.contenders.clear();
    for (const CompiledConfig& contender : task.contenders) {
      const auto& again = on_other_data.emplace_back(checks.OnOtherData(
          contender, baseline_, reference_, record_.other, /*only_signed=*/false));
      // The others' speed-ups need the baseline's time in any case.
      if (!again || IsOk(*again) || timed.contenders.empty()) timed.contenders.push_back(contender);
    }
    std::vector<v1::Measurement> results = RunFinal(context_, timed, Limits(), worker_);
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
    checks.OnNeighbours(task, results);
    return results;
  }

 private:
  [[nodiscard]] bool VerifiesBy(v1::Verification way) const {
    return context_.plan.verification() == way;
  }

  [[nodiscard]] TimeLimits Limits() const {
    return TimeLimits::Of(measure_, context_.device, record_.launch_ms);
  }

  [[nodiscard]] FurtherChecks Checks() {
    return {worker_, context_, Limits(),
            record_.reference_ms.value_or(record_.launch_ms.value_or(0))};
  }

  // Records the reference's outputs, if the job has one and they are not known. Returns what each
  // trial is to say if it fails.
  std::optional<v1::Measurement> RunReference() {
    if (!VerifiesBy(v1::VERIFICATION_REFERENCE) || record_.folder || record_.reference_failure) {
      return record_.reference_failure;
    }
    if (!reference_)
      return Failed(v1::TRIAL_STATUS_MACHINE_ERROR, "the reference was not compiled");
    TempDir folder = context_.NewFolder();
    context_.right_outputs = folder.path();
    const Deadline start = std::chrono::steady_clock::now();
    const v1::Measurement outcome =
        RecordReference(worker_, context_, baseline_.config, *reference_,
                        TimeLimits::OfReference(measure_, reference_->device));
    record_.reference_ms =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    if (IsOk(outcome)) {
      record_.folder = std::move(folder);
      return std::nullopt;
    }
    v1::Measurement failure =
        Failed(outcome.status(), "the reference failed: " + outcome.message());
    failure.set_blameless(true);
    if (failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR) record_.reference_failure = failure;
    return failure;
  }

  // `elsewhere_ms` is its time on another device, if it has one.
  v1::Measurement RunBaseline(std::optional<double> elsewhere_ms) {
    std::optional<TempDir> folder;
    worker::Trial trial;
    if (VerifiesBy(v1::VERIFICATION_BASELINE) && !record_.folder) {
      context_.right_outputs = folder.emplace(context_.NewFolder()).path();
      trial.set_record(true);
    }
    TimeLimits limits = TimeLimits::Of(measure_, context_.device);
    limits.launch =
        std::max(limits.launch, TimeLimits::Of(measure_, context_.device, elsewhere_ms).launch);
    const worker::Reply reply = RunTrial(worker_, context_, baseline_, trial, limits);

    record_.baseline_changes_process = reply.changed_process();
    v1::Measurement measurement = reply.measurement();
    const bool outputs_right =
        IsOk(measurement) ||
        (reply.recorded() && measurement.status() == v1::TRIAL_STATUS_BAD_TIMING);
    if (folder && outputs_right) record_.folder = std::move(folder);
    if (IsOk(measurement)) {
      record_.baseline_ms = measurement.time_ms();
      record_.launch_ms = reply.launch_ms();
      measurement.set_baseline_ms(measurement.time_ms());
    }
    // Others can do without its time, but not without its outputs.
    record_.baseline_ran = VerifiesBy(v1::VERIFICATION_BASELINE)
                               ? record_.folder.has_value()
                               : measurement.status() != v1::TRIAL_STATUS_MACHINE_ERROR;
    return measurement;
  }

  // Runs the baseline unless it has run. Returns what each trial is to say if none can be judged.
  std::optional<v1::Measurement> RequireBaseline(std::optional<double> elsewhere_ms) {
    if (record_.baseline_ran) return std::nullopt;
    const v1::Measurement outcome = RunBaseline(elsewhere_ms);
    if (record_.baseline_ran) return std::nullopt;
    return BaselineFailure(baseline_.config, outcome, outcome.node_fault() == v1::NODE_FAULT_LACK);
  }

  ResidentWorker& worker_;
  const std::unique_lock<Mutex> in_use_ = worker_.Use();
  RunContext context_;
  const v1::Measure& measure_ = context_.plan.job().measure();
  const CompiledConfig& baseline_;
  const std::optional<CompiledReference>& reference_;
  BaselineRecord& record_;
};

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
  const CompiledConfig& baseline = task.baseline ? *task.baseline : task.candidate;
  return WorkloadRunner(*worker_, device_, job, task, baseline, record, stop).Measure(task);
}

std::vector<v1::Measurement> TimingWorker::HoldFinal(const StagedJob& job, const FinalTask& task,
                                                     BaselineRecord& record,
                                                     const std::stop_token& stop) {
  return WorkloadRunner(*worker_, device_, job, task, task.contenders.at(0), record, stop)
      .HoldFinal(task);
}

void TimingWorker::Tidy() { worker_->Tidy(); }

}  // namespace tunefleet::agent
