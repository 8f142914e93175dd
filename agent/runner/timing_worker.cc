#include "agent/runner/timing_worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "agent/runner/course.h"
#include "agent/runner/final_runner.h"
#include "agent/runner/resident_worker.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/words.h"

namespace tunefleet::agent {
namespace {

// A job's right outputs take room on the disk, and nobody tells us when it is over.
constexpr std::size_t kMostJobsKept = 32;
constexpr std::chrono::minutes kJobKeptFor{10};

bool IsOk(const v1::Measurement& measurement) {
  return measurement.status() == v1::TRIAL_STATUS_OK;
}

}  // namespace

// What the reference and one baseline have shown on one workload.
struct Yardstick {
  std::optional<TempDir> folder;  // With the right outputs, once they are known.
  std::optional<v1::Measurement> reference_failure;

  bool baseline_ran = false;
  std::optional<double> baseline_ms;  // By the timer.
  std::optional<double> launch_ms;    // By the clock.
};

struct KnownJob {
  Plan plan;
  std::map<std::string, Yardstick> yardsticks{};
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
    auto [course, yardstick] = Open(job, task.workload, baseline, task.before_run, stop);
    if (auto failure = RunReference(course, yardstick, baseline, task.reference)) return *failure;
    if (baseline.config == task.candidate.config) {
      return RunBaseline(course, yardstick, baseline, task.baseline_ms);
    }
    if (auto failure = RequireBaseline(course, yardstick, baseline, task.baseline_ms)) {
      return *failure;
    }

    worker::Trial trial;
    if (task.leader_ms) {
      const bool scaled = task.baseline_ms && yardstick.baseline_ms;
      trial.set_leader_ms(*task.leader_ms *
                          (scaled ? *yardstick.baseline_ms / *task.baseline_ms : 1));
    }
    if (yardstick.baseline_ms) trial.set_baseline_ms(*yardstick.baseline_ms);
    v1::Measurement measurement =
        RunTrial(course, task.candidate, trial, LimitsFor(course, yardstick)).measurement();
    measurement.set_baseline_ms(yardstick.baseline_ms.value_or(0));
    return measurement;
  }

  std::vector<v1::Measurement> HoldFinal(const StagedJob& job, const FinalTask& task,
                                         const std::stop_token& stop) {
    if (task.contenders.empty()) return {};
    const auto in_use = worker_.Use();
    const CompiledConfig& baseline = task.contenders.front();
    auto [course, yardstick] = Open(job, task.workload, baseline, task.before_run, stop);
    auto failure = RunReference(course, yardstick, baseline, task.reference);
    if (!failure) failure = RequireBaseline(course, yardstick, baseline, std::nullopt);
    if (failure) return std::vector(task.contenders.size(), *failure);
    return RunFinal(course, task, LimitsFor(course, yardstick), worker_);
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

  std::pair<Course, Yardstick&> Open(const StagedJob& job, const Values& workload,
                                     const CompiledConfig& baseline, const BeforeRun& before_run,
                                     const std::stop_token& stop) {
    if (!jobs_.contains(job.digest)) {
      ForgetOldJobs();
      jobs_.emplace(job.digest, KnownJob{Plan(*job.job)});
    }
    KnownJob& known = jobs_.at(job.digest);
    known.last_use = std::chrono::steady_clock::now();
    Yardstick& yardstick = known.yardsticks[ToJsonText(workload) + ToJsonText(baseline.config)];
    Course course{
        job, known.plan, device_, workload, before_run, stop, worker_.options().synchronize};
    // Workers keep right outputs by their folder, so a job with only expected files has one too.
    if (!yardstick.folder && known.plan.verification() == v1::VERIFICATION_EXPECTED) {
      yardstick.folder = NewFolder();
    }
    if (yardstick.folder) course.right_outputs = yardstick.folder->path();
    return {course, yardstick};
  }

  [[nodiscard]] TempDir NewFolder() const { return TempDir("outputs", worker_.options().scratch); }

  [[nodiscard]] TimeLimits LimitsFor(const Course& course, const Yardstick& yardstick) const {
    return TimeLimits::Of(course.plan.job().measure(), device_, yardstick.launch_ms);
  }

  worker::Reply RunTrial(const Course& course, const CompiledConfig& compiled,
                         const worker::Trial& trial, const TimeLimits& limits) {
    worker::Request request;
    *request.mutable_device() = ToMessage(device_);
    *request.mutable_trial() = trial;
    *request.mutable_trial()->mutable_entrant() = course.EntrantFor(compiled);
    worker_.slot().Use(course.ConditionsOf(compiled.config, device_).environment);
    if (course.before_run) course.before_run(compiled.config);
    Answer answer = worker_.Ask(device_, course.job, request, limits, course.stop);
    answer.reply.mutable_measurement()->set_output(answer.output);
    return std::move(answer.reply);
  }

  // Records the reference's outputs, if the job has one and they are not known. Returns what each
  // trial is to say if it fails.
  std::optional<v1::Measurement> RunReference(Course& course, Yardstick& yardstick,
                                              const CompiledConfig& baseline,
                                              const std::optional<CompiledReference>& reference) {
    if (course.plan.verification() != v1::VERIFICATION_REFERENCE || yardstick.folder ||
        yardstick.reference_failure) {
      return yardstick.reference_failure;
    }
    if (!reference) return Failed(v1::TRIAL_STATUS_MACHINE_ERROR, "the reference was not compiled");
    TempDir folder = NewFolder();
    course.right_outputs = folder.path();
    worker::Request request;
    *request.mutable_device() = ToMessage(reference->device);
    worker::Trial& trial = *request.mutable_trial();
    *trial.mutable_entrant() = course.EntrantFor({baseline.config, reference->artifact});
    trial.mutable_entrant()->set_reference(true);
    trial.set_record(true);

    // On another GPU, it could wait for a worker that is waiting for ours to leave.
    const bool elsewhere = reference->device != device_;
    if (elsewhere && reference->device.kind == DeviceKind::kGpu) worker_.Release();
    ResidentWorker other(worker_.options());
    const auto other_in_use = other.Use();
    ResidentWorker& runner = elsewhere ? other : worker_;
    runner.slot().Use(course.ConditionsOf(baseline.config, reference->device).environment);
    const TimeLimits limits =
        TimeLimits::OfReference(course.plan.job().measure(), reference->device);
    const v1::Measurement outcome =
        runner.Ask(reference->device, course.job, request, limits, course.stop).reply.measurement();
    if (IsOk(outcome)) {
      yardstick.folder = std::move(folder);
      return std::nullopt;
    }
    v1::Measurement failure =
        Failed(outcome.status(), "the reference failed: " + outcome.message());
    failure.set_blameless(true);
    if (failure.status() != v1::TRIAL_STATUS_MACHINE_ERROR) yardstick.reference_failure = failure;
    return failure;
  }

  // `elsewhere_ms` is its time on another device, if it has one.
  v1::Measurement RunBaseline(Course& course, Yardstick& yardstick, const CompiledConfig& baseline,
                              std::optional<double> elsewhere_ms) {
    std::optional<TempDir> folder;
    worker::Trial trial;
    if (course.plan.verification() == v1::VERIFICATION_BASELINE && !yardstick.folder) {
      course.right_outputs = folder.emplace(NewFolder()).path();
      trial.set_record(true);
    }
    const v1::Measure& measure = course.plan.job().measure();
    TimeLimits limits = TimeLimits::Of(measure, device_);
    limits.launch = std::max(limits.launch, TimeLimits::Of(measure, device_, elsewhere_ms).launch);
    const worker::Reply reply = RunTrial(course, baseline, trial, limits);

    v1::Measurement measurement = reply.measurement();
    const bool outputs_right =
        IsOk(measurement) ||
        (reply.recorded() && measurement.status() == v1::TRIAL_STATUS_BAD_TIMING);
    if (folder && outputs_right) yardstick.folder = std::move(folder);
    if (IsOk(measurement)) {
      yardstick.baseline_ms = measurement.time_ms();
      yardstick.launch_ms = reply.launch_ms();
      measurement.set_baseline_ms(measurement.time_ms());
    }
    // Others can do without its time, but not without its outputs.
    yardstick.baseline_ran = course.plan.verification() == v1::VERIFICATION_BASELINE
                                 ? yardstick.folder.has_value()
                                 : measurement.status() != v1::TRIAL_STATUS_MACHINE_ERROR;
    return measurement;
  }

  // Runs the baseline unless it has run. Returns what each trial is to say if none can be judged.
  std::optional<v1::Measurement> RequireBaseline(Course& course, Yardstick& yardstick,
                                                 const CompiledConfig& baseline,
                                                 std::optional<double> elsewhere_ms) {
    if (yardstick.baseline_ran) return std::nullopt;
    const v1::Measurement outcome = RunBaseline(course, yardstick, baseline, elsewhere_ms);
    if (yardstick.baseline_ran) return std::nullopt;
    return Failed(
        v1::TRIAL_STATUS_MACHINE_ERROR,
        fmt::format("the baseline ({}) failed on this device ({}): {}", ToText(baseline.config),
                    ToWord(outcome.status()), outcome.message()));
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
