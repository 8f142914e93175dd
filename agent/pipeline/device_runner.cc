#include "agent/pipeline/device_runner.h"

#include <algorithm>

#include "agent/executor/neighbour_builds.h"
#include "agent/executor/timeline.h"
#include "agent/metrics/agent_metrics.h"
#include "agent/turns/card_presence.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

constexpr std::size_t kSearchesRemembered = 4096;

// The device does not take a value of the config on trial.
class RefusedSetting : public Error {
 public:
  explicit RefusedSetting(const Error& cause) : Error(cause) {}
};

std::optional<CompiledReference> ReferenceOf(const WorkloadConfigs& needed) {
  if (!needed.reference) return std::nullopt;
  return needed.reference->AsReference();
}

std::optional<double> TimeAt(const google::protobuf::RepeatedField<double>& times_ms, int index) {
  if (index >= times_ms.size() || !(times_ms[index] > 0)) return std::nullopt;
  return times_ms[index];
}

}  // namespace

DeviceRunner::DeviceRunner(Device device, TimingQueue& timings, Settings* settings,
                           SharedServices& services)
    : device_(std::move(device)),
      timings_(timings),
      settings_(settings),
      services_(services),
      worker_(services.workers, device_),
      programs_(device_, services.devices, services.options.confinement) {}

v1::Report DeviceRunner::Run(const PreparedLease& work, const std::function<void()>& on_start) {
  v1::Report report;
  for (int index = 0; index < std::ssize(work.workloads); ++index) {
    const WorkloadConfigs& needed = work.workloads[index];
    std::vector<const PreparedConfig*> runners;
    for (std::size_t i = 0; i < needed.contenders.size(); ++i) {
      if (!FindObstacle(needed, i)) runners.push_back(&needed.contenders[i]);
    }
    const NeighbourBuilds neighbours =
        work.lease.has_final() && !runners.empty()
            ? BuildNeighbours(work, needed, runners, services_.builder)
            : NeighbourBuilds();
    Measurements measured;
    const auto timing = [&] {
      on_start();
      const TimelineSpan span(work.lease.has_trial() ? "trial" : "final");
      measured = Measure(work, index, runners, neighbours.tasks);
    };
    if (!runners.empty()) timings_.Run(timing, work.stop);
    auto next = measured.begin();
    for (int i = 0; i < std::ssize(needed.contenders); ++i) {
      if (index == 0) report.add_outcomes();
      v1::Measurement& measurement = *report.mutable_outcomes(i)->add_measurements();
      const std::optional<v1::Measurement> obstacle = FindObstacle(needed, i);
      measurement = obstacle ? *obstacle : *next++;
      measurement.set_compile_ms(needed.contenders[i].build->ClaimCompileMs());
    }
  }
  return report;
}

void DeviceRunner::Tidy(bool idle) {
  const std::unique_lock guard(mutex_, std::try_to_lock);
  if (!guard) return;
  if (!std::exchange(used_, false)) worker_.Release();
  if (idle) programs_.Tidy();
}

DeviceRunner::Measurements DeviceRunner::Measure(const PreparedLease& work, int index,
                                                 const std::vector<const PreparedConfig*>& runners,
                                                 const std::vector<NeighbourTask>& neighbours) {
  const std::scoped_lock guard(mutex_);
  used_ = true;
  const WorkloadConfigs& needed = work.workloads[index];
  std::unique_ptr<DeviceLock::Turn> cpu_for_reference;
  if (needed.reference && device_.kind == DeviceKind::kGpu &&
      needed.reference->device->kind == DeviceKind::kCpu) {
    cpu_for_reference = services_.cpu.Take(DeviceLock::Mode::kShared, work.stop);
  }
  std::optional<EmptyCard> for_programs;
  if (work.job.plan().job().has_command() && device_.kind == DeviceKind::kGpu) {
    for_programs.emplace(services_.options.lock_dir, device_.uuid, work.stop);
  }
  const BusyDevice busy(device_, work.lease.has_final());
  const Settings::Restorer restorer(settings_);
  const BeforeRun before_run = SettingsFor(work, needed);
  if (work.lease.has_trial()) return {MeasureTrial(work, index, before_run)};

  FinalTask task{.workload = runners.front()->workload,
                 .contenders = {},
                 .max_time = FromProto(work.lease.final().max_time()) / std::ssize(work.workloads),
                 .before_run = before_run};
  if (work.job.plan().job().has_command())
    return programs_.HoldFinal(work, index, runners, before_run);
  for (const PreparedConfig* runner : runners) task.contenders.push_back(runner->AsConfig());
  task.reference = ReferenceOf(needed);
  task.neighbours = neighbours;
  return worker_.HoldFinal(work.job.staged(), task, work.stop);
}

v1::Measurement DeviceRunner::MeasureTrial(const PreparedLease& work, int index,
                                           const BeforeRun& before_run) try {
  const WorkloadConfigs& needed = work.workloads[index];
  if (work.job.plan().job().has_command()) return programs_.Measure(work, needed, before_run);
  TrialTask task{.workload = needed.contenders.front().workload,
                 .candidate = needed.contenders.front().AsConfig(),
                 .reference = ReferenceOf(needed),
                 .baseline_ms = TimeAt(work.lease.baseline().time_ms(), index),
                 .leader_ms = TimeAt(work.lease.trial().leader_ms(), index),
                 .before_run = before_run};
  if (needed.baseline) task.baseline = needed.baseline->AsConfig();

  // The lease's leader is as old as the lease. With a shared winner, no workload has its own.
  if (best_share_.size() > kSearchesRemembered) best_share_.clear();
  double& best_share =
      best_share_.try_emplace({work.job.staged().digest, work.lease.search_id()}, 1).first->second;
  if (task.leader_ms && task.baseline_ms && work.workloads.size() == 1) {
    task.leader_ms = std::min(*task.leader_ms, best_share * *task.baseline_ms);
  }
  v1::Measurement measurement = worker_.Measure(work.job.staged(), task, work.stop);
  if (measurement.status() == v1::TRIAL_STATUS_OK && measurement.baseline_ms() > 0) {
    best_share = std::min(best_share, measurement.time_ms() / measurement.baseline_ms());
  }
  return measurement;
} catch (const RefusedSetting& refusal) {
  return FailedTrial(v1::TRIAL_STATUS_LAUNCH_ERROR, refusal.what());
}

BeforeRun DeviceRunner::SettingsFor(const PreparedLease& work, const WorkloadConfigs& needed) {
  const std::vector<std::string>& permissions = work.job.plan().permissions();
  if (std::ranges::count(permissions, "device_settings") == 0) return [](const Values&) {};
  return [this, &work, &needed](const Values& config) {
    const PreparedConfig& first = needed.contenders.front();
    const ResolvedConfig resolved = work.job.plan().Resolve(config, first.workload, device_.limits);
    try {
      settings_->Apply(resolved.device_settings);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kInvalidArgument || config != first.config) throw;
      throw RefusedSetting(error);
    }
  };
}

}  // namespace tunefleet::agent
