#include "agent/runner/timing_worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "agent/runner/final_runner.h"
#include "agent/runner/further_checks.h"
#include "agent/runner/run_context.h"
#include "agent/runner/single_runs.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/words.h"

namespace tunefleet::agent {
namespace {

// A job's right outputs take room on the disk, and nobody tells us when it is over.
constexpr std::size_t kMostJobsKept = 32;
constexpr std::chrono::minutes kJobKeptFor{10};

double MsTakenSince(Deadline start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

// What the reference and one baseline have shown on one workload.
struct BaselineRecord {
  std::optional<TempDir> folder;  // With the right outputs, once they are known.
  std::optional<v1::Measurement> reference_failure;
  std::optional<double> reference_ms;  // By the clock.
  OtherOutputs other_outputs;

  bool baseline_ran = false;
  bool baseline_changes_process = false;
  std::optional<v1::Measurement> baseline_again;  // Verified once more, when a config disagreed.
  std::optional<double> baseline_ms;              // By the timer.
  std::optional<double> launch_ms;                // By the clock.
};

struct KnownJob {
  Plan plan;
  std::map<std::string, BaselineRecord> records{};
  Deadline last_use{};
};

class TimingWorker::State {
 public:
  State(WorkerOptions options, Device device)
      : device_(std::move(device)), worker_(std::move(options)) {}

  v1::Measurement Measure(const StagedJob& job, const TrialTask& task,
                          const std::stop_token& stop) {
    const auto in_use = worker_.Use();
    const CompiledConfig& baseline = task.baseline ? *task.baseline : task.candidate;
    auto [context, record] =
        Open(job, task.workload, baseline, task.reference, task.before_run, stop);
    if (auto failure = RunReference(context, record, baseline, task.reference)) return *failure;
    if (baseline.config == task.candidate.config) {
      return RunBaseline(context, record, baseline, task.baseline_ms);
    }
    if (auto failure = RequireBaseline(context, record, baseline, task.baseline_ms)) {
      return *failure;
    }

    worker::Trial trial;
    if (task.leader_ms) {
      const bool scaled = task.baseline_ms && record.baseline_ms;
      trial.set_leader_ms(*task.leader_ms * (scaled ? *record.baseline_ms / *task.baseline_ms : 1));
    }
    if (record.baseline_ms) trial.set_baseline_ms(*record.baseline_ms);
    v1::Measurement measurement =
        RunTrial(worker_, context, task.candidate, trial, LimitsFor(context, record)).measurement();
    if (measurement.disagrees() && context.source) {
      if (!record.baseline_again) {
        record.baseline_again =
            RunUntimed(worker_, context, baseline, /*record=*/false, LimitsFor(context, record));
      }
      if (record.baseline_again->status() == v1::TRIAL_STATUS_WRONG_RESULT) {
        measurement = *record.baseline_again;
        measurement.set_blameless(true);
      }
    }
    // A fault that is quick and only shows on signed data must not lead the search astray.
    if (IsOk(measurement) &&
        (!trial.has_leader_ms() || measurement.time_ms() < trial.leader_ms())) {
      const auto again = ChecksFor(context, record)
                             .OnOtherData(task.candidate, baseline, task.reference,
                                          record.other_outputs, /*only_signed=*/true);
      if (again && !IsOk(*again)) measurement = *again;
    }
    measurement.set_baseline_ms(record.baseline_ms.value_or(0));
    return measurement;
  }

  std::vector<v1::Measurement> HoldFinal(const StagedJob& job, const FinalTask& task,
                                         const std::stop_token& stop) {
    if (task.contenders.empty()) return {};
    const auto in_use = worker_.Use();
    const CompiledConfig& baseline = task.contenders.front();
    auto [context, record] =
        Open(job, task.workload, baseline, task.reference, task.before_run, stop);
    auto failure = RunReference(context, record, baseline, task.reference);
    if (!failure) failure = RequireBaseline(context, record, baseline, std::nullopt);
    if (failure) return std::vector(task.contenders.size(), *failure);

    context.changes_process = record.baseline_changes_process;
    FurtherChecks checks = ChecksFor(context, record);
    std::vector<std::optional<v1::Measurement>> on_other_data;
    FinalTask timed = task;
    timed.contenders.clear();
    for (const CompiledConfig& contender : task.contenders) {
      const auto& again = on_other_data.emplace_back(checks.OnOtherData(
          contender, baseline, task.reference, record.other_outputs, /*only_signed=*/false));
      // The others' speed-ups need the baseline's time in any case.
      if (!again || IsOk(*again) || timed.contenders.empty()) timed.contenders.push_back(contender);
    }
    std::vector<v1::Measurement> results =
        RunFinal(context, timed, LimitsFor(context, record), worker_);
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

  void Release() {
    const auto in_use = worker_.Use();
    worker_.Release();
    ForgetOldJobs();
  }

 private:
  void ForgetOldJobs() {
    const auto last_use = [](const auto& entry) { return entry.second.last_use; };
    const Deadline oldest = std::chrono::steady_clock::now() - kJobKeptFor;
    std::erase_if(jobs_, [&](const auto& entry) { return last_use(entry) < oldest; });
    if (jobs_.size() >= kMostJobsKept) jobs_.erase(std::ranges::min_element(jobs_, {}, last_use));
  }

  std::pair<RunContext, BaselineRecord&> Open(const StagedJob& job, const Values& workload,
                                              const CompiledConfig& baseline,
                                              const std::optional<CompiledReference>& reference,
                                              const BeforeRun& before_run,
                                              const std::stop_token& stop) {
    if (!jobs_.contains(job.digest)) {
      ForgetOldJobs();
      jobs_.emplace(job.digest, KnownJob{Plan(*job.job)});
    }
    KnownJob& known = jobs_.at(job.digest);
    known.last_use = std::chrono::steady_clock::now();
    BaselineRecord& record =
        known.records[ToJsonText(workload) + ToJsonText(baseline.config) + baseline.inputs.all +
                      (reference ? reference->inputs.all : "")];
    RunContext context{
        job, known.plan, device_, workload, before_run, stop, worker_.options().synchronize};
    // Workers keep right outputs by their folder, so a job with only expected files has one too.
    if (!record.folder && known.plan.verification() == v1::VERIFICATION_EXPECTED) {
      record.folder = NewFolder(job);
    }
    if (known.plan.verification() == v1::VERIFICATION_BASELINE) context.source = baseline.config;
    if (record.folder) context.right_outputs = record.folder->path();
    return {context, record};
  }

  static TempDir NewFolder(const StagedJob& job) { return TempDir("outputs", job.outputs_folder); }

  [[nodiscard]] TimeLimits LimitsFor(const RunContext& context,
                                     const BaselineRecord& record) const {
    return TimeLimits::Of(context.plan.job().measure(), device_, record.launch_ms);
  }

  [[nodiscard]] FurtherChecks ChecksFor(const RunContext& context, const BaselineRecord& record) {
    return {worker_, context, LimitsFor(context, record),
            record.reference_ms.value_or(record.launch_ms.value_or(0))};
  }

  // Records the reference's outputs, if the job has one and they are not known. Returns what each
  // trial is to say if it fails.
  std::optional<v1::Measurement> RunReference(RunContext& context, BaselineRecord& record,
                                              const CompiledConfig& baseline,
                                              const std::optional<CompiledReference>& reference) {
    if (context.plan.verification() != v1::VERIFICATION_REFERENCE || record.folder ||
        record.reference_failure) {
      return record.reference_failure;
    }
    if (!reference) return Failed(v1::TRIAL_STATUS_MACHINE_ERROR, "the reference was not compiled");
    TempDir folder = NewFolder(context.job);
    context.right_outputs = folder.path();
    const Deadline start = std::chrono::steady_clock::now();
    const v1::Measurement outcome =
        RecordReference(worker_, context, baseline.config, *reference,
                        TimeLimits::OfReference(context.plan.job().measure(), reference->device));
    record.reference_ms = MsTakenSince(start);
    if (IsOk(outcome)) {
      record.folder = std::move(folder);
      return std::nullopt;
    }
    v1::Measurement failure =
        Failed(outcome.status(), "the reference failed: " + outcome.message());
    failure.set_blameless(true);
    if (failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR) record.reference_failure = failure;
    return failure;
  }

  // `elsewhere_ms` is its time on another device, if it has one.
  v1::Measurement RunBaseline(RunContext& context, BaselineRecord& record,
                              const CompiledConfig& baseline, std::optional<double> elsewhere_ms) {
    std::optional<TempDir> folder;
    worker::Trial trial;
    if (context.plan.verification() == v1::VERIFICATION_BASELINE && !record.folder) {
      context.right_outputs = folder.emplace(NewFolder(context.job)).path();
      trial.set_record(true);
    }
    const v1::Measure& measure = context.plan.job().measure();
    TimeLimits limits = TimeLimits::Of(measure, device_);
    limits.launch = std::max(limits.launch, TimeLimits::Of(measure, device_, elsewhere_ms).launch);
    const worker::Reply reply = RunTrial(worker_, context, baseline, trial, limits);

    record.baseline_changes_process = reply.changed_process();
    v1::Measurement measurement = reply.measurement();
    const bool outputs_right =
        IsOk(measurement) ||
        (reply.recorded() && measurement.status() == v1::TRIAL_STATUS_BAD_TIMING);
    if (folder && outputs_right) record.folder = std::move(folder);
    if (IsOk(measurement)) {
      record.baseline_ms = measurement.time_ms();
      record.launch_ms = reply.launch_ms();
      measurement.set_baseline_ms(measurement.time_ms());
    }
    // Others can do without its time, but not without its outputs.
    record.baseline_ran = context.plan.verification() == v1::VERIFICATION_BASELINE
                              ? record.folder.has_value()
                              : measurement.status() != v1::TRIAL_STATUS_MACHINE_ERROR;
    return measurement;
  }

  // Runs the baseline unless it has run. Returns what each trial is to say if none can be judged.
  std::optional<v1::Measurement> RequireBaseline(RunContext& context, BaselineRecord& record,
                                                 const CompiledConfig& baseline,
                                                 std::optional<double> elsewhere_ms) {
    if (record.baseline_ran) return std::nullopt;
    const v1::Measurement outcome = RunBaseline(context, record, baseline, elsewhere_ms);
    if (record.baseline_ran) return std::nullopt;
    v1::Measurement failure =
        Failed(v1::TRIAL_STATUS_MACHINE_ERROR,
               fmt::format("the baseline ({}) failed on this device ({}): {}",
                           ToText(baseline.config), ToWord(outcome.status()), outcome.message()));
    if (outcome.node_fault() == v1::NODE_FAULT_LACK) failure.set_node_fault(v1::NODE_FAULT_UNFIT);
    return failure;
  }

  const Device device_;
  std::map<std::string, KnownJob> jobs_;  // By digest.
  ResidentWorker worker_;
};

TimingWorker::TimingWorker(WorkerOptions options, Device device)
    : state_(std::make_unique<State>(std::move(options), std::move(device))) {}

TimingWorker::~TimingWorker() = default;

v1::Measurement TimingWorker::Measure(const StagedJob& job, const TrialTask& task,
                                      const std::stop_token& stop) {
  return state_->Measure(job, task, stop);
}

std::vector<v1::Measurement> TimingWorker::HoldFinal(const StagedJob& job, const FinalTask& task,
                                                     const std::stop_token& stop) {
  return state_->HoldFinal(job, task, stop);
}

void TimingWorker::Release() { state_->Release(); }

}  // namespace tunefleet::agent
