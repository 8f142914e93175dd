#include "agent/executor/kernel_executor.h"

#include <algorithm>
#include <list>
#include <map>

#include "agent/runner/neighbours.h"
#include "core/wire/durations.h"

namespace tunefleet::agent {
namespace {

CompiledConfig AsConfig(const PreparedConfig& built) {
  return {built.config, built.build->artifact(), built.build->keys};
}

CompiledReference AsReference(const PreparedConfig& built) {
  return {*built.device, built.build->artifact(), built.build->keys};
}

std::optional<double> TimeAt(const google::protobuf::RepeatedField<double>& times_ms, int index) {
  if (index >= times_ms.size() || !(times_ms[index] > 0)) return std::nullopt;
  return times_ms[index];
}

}  // namespace

void KernelExecutor::BuildAll(PreparedLease& work) {
  builder_.BuildKernels(work, work.to_build);
  if (!work.lease.has_final()) return;
  for (WorkloadConfigs& needed : work.workloads) BuildNeighbours(work, needed);
}

// Mostly the contenders' own builds serve. Where the workload is compiled in, only small neighbours
// are worth more compilations.
void KernelExecutor::BuildNeighbours(PreparedLease& work, WorkloadConfigs& needed) {
  const std::vector<const PreparedConfig*> contenders = needed.Runnable();
  if (contenders.empty()) return;
  const Plan& plan = work.session.plan();
  std::vector<Values> configs;
  for (const PreparedConfig* contender : contenders) configs.push_back(contender->config);
  const std::vector<Neighbour> neighbours =
      NeighboursOf(plan, configs, contenders.front()->workload, work.session.device.limits);

  std::list<PreparedConfig> all_moved;
  std::vector<PreparedConfig*> to_build;
  std::map<std::pair<const Neighbour*, const PreparedConfig*>, const PreparedConfig*> moved;
  for (const Neighbour& neighbour : neighbours) {
    const auto move = [&](const PreparedConfig& own) {
      PreparedConfig& prepared = all_moved.emplace_back(
          PreparedConfig{own.config, neighbour.workload, own.device, own.reference});
      if (!prepared.Resolve(plan)) return;
      if (!neighbour.small && prepared.resolved.build.key != own.resolved.build.key) return;
      to_build.push_back(&prepared);
      moved[{&neighbour, &own}] = &prepared;
    };
    if (needed.reference) move(*needed.reference);
    for (const std::size_t index : neighbour.contenders) move(*contenders[index]);
  }
  builder_.BuildKernels(work, to_build);
  for (const PreparedConfig* built : to_build) needed.neighbour_builds.push_back(built->build);

  for (const Neighbour& neighbour : neighbours) {
    const auto find_built = [&](const PreparedConfig& own) -> const PreparedConfig* {
      const auto found = moved.find({&neighbour, &own});
      return found != moved.end() && found->second->build->ok() ? found->second : nullptr;
    };
    NeighbourTask task{neighbour.workload, neighbour.small, neighbour.resizes};
    if (needed.reference) {
      const PreparedConfig* reference = find_built(*needed.reference);
      if (reference == nullptr) continue;
      task.reference = AsReference(*reference);
    }
    for (const std::size_t index : neighbour.contenders) {
      if (const auto* built = find_built(*contenders[index]))
        task.contenders[index] = AsConfig(*built);
    }
    needed.neighbours.push_back(std::move(task));
  }
}

void KernelExecutor::WithBaseline(const PreparedLease& work, const WorkloadConfigs& needed,
                                  const std::function<void(BaselineRecord&)>& use) {
  std::unique_ptr<DeviceLock::Turn> cpu_for_reference;
  if (needed.reference && work.session.device.kind == DeviceKind::kGpu &&
      needed.reference->device->kind == DeviceKind::kCpu) {
    cpu_for_reference = cpu_.Take(DeviceLock::Mode::kShared, work.stop);
  }
  const PreparedConfig& baseline = needed.baseline ? *needed.baseline : needed.contenders.front();
  work.session.WithBaseline(ToJsonText(baseline.workload) + ToJsonText(baseline.config) +
                                baseline.build->keys.all +
                                (needed.reference ? needed.reference->build->keys.all : ""),
                            use);
}

v1::Measurement KernelExecutor::Measure(const PreparedLease& work, int index,
                                        const BeforeRun& before_run) {
  const WorkloadConfigs& needed = work.workloads[index];
  TrialTask task{.workload = needed.contenders.front().workload,
                 .candidate = AsConfig(needed.contenders.front()),
                 .baseline_ms = TimeAt(work.lease.baseline().time_ms(), index),
                 .leader_ms = TimeAt(work.lease.trial().leader_ms(), index),
                 .before_run = before_run};
  if (needed.baseline) task.baseline = AsConfig(*needed.baseline);
  if (needed.reference) task.reference = AsReference(*needed.reference);
  v1::Measurement result;
  WithBaseline(work, needed, [&](BaselineRecord& record) {
    // The lease's leader is as old as the lease. With a shared winner, no workload has its own.
    if (task.leader_ms && task.baseline_ms && work.workloads.size() == 1) {
      task.leader_ms = std::min(*task.leader_ms, record.best_share * *task.baseline_ms);
    }
    result = worker_.Measure(work.session.job->staged(), task, record, work.stop);
    if (result.status() == v1::TRIAL_STATUS_OK && result.baseline_ms() > 0) {
      record.best_share = std::min(record.best_share, result.time_ms() / result.baseline_ms());
    }
  });
  return result;
}

std::vector<v1::Measurement> KernelExecutor::HoldFinal(const PreparedLease& work, int index,
                                                       const BeforeRun& before_run) {
  const WorkloadConfigs& needed = work.workloads[index];
  FinalTask task{.workload = needed.contenders.front().workload,
                 .contenders = {},
                 .max_time = FromProto(work.lease.final().max_time()) / std::ssize(work.workloads),
                 .before_run = before_run,
                 .neighbours = needed.neighbours};
  for (const PreparedConfig* each : needed.Runnable()) task.contenders.push_back(AsConfig(*each));
  if (needed.reference) task.reference = AsReference(*needed.reference);
  std::vector<v1::Measurement> results;
  WithBaseline(work, needed, [&](BaselineRecord& record) {
    results = worker_.HoldFinal(work.session.job->staged(), task, record, work.stop);
  });
  return results;
}

}  // namespace tunefleet::agent
