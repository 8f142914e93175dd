#include "agent/executor/kernel_executor.h"

#include <algorithm>
#include <list>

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
  std::list<PreparedConfig> moved;
  std::vector<PreparedConfig*> to_build;
  std::vector<std::pair<std::size_t, std::size_t>> places;  // Of each: its neighbour and contender.
  for (const Neighbour& neighbour :
       NeighboursOf(plan, configs, contenders.front()->workload, work.session.device.limits)) {
    const auto move = [&](const PreparedConfig& own, std::size_t contender) {
      PreparedConfig& prepared = moved.emplace_back(
          PreparedConfig{own.config, neighbour.workload, own.device, own.reference});
      if (!prepared.Resolve(plan)) return;
      if (!neighbour.small && prepared.resolved.build.key != own.resolved.build.key) return;
      to_build.push_back(&prepared);
      places.emplace_back(needed.neighbours.size(), contender);
    };
    if (needed.reference) move(*needed.reference, 0);
    for (const std::size_t index : neighbour.contenders) move(*contenders[index], index);
    needed.neighbours.push_back({neighbour.workload, neighbour.small, neighbour.resizes});
  }
  builder_.BuildKernels(work, to_build);

  for (std::size_t i = 0; i < to_build.size(); ++i) {
    const PreparedConfig& built = *to_build[i];
    if (!needed.neighbour_builds.emplace_back(built.build)->ok()) continue;
    NeighbourTask& task = needed.neighbours[places[i].first];
    if (built.reference) task.reference = AsReference(built);
    if (!built.reference) task.contenders[places[i].second] = AsConfig(built);
  }
  if (needed.reference)
    std::erase_if(needed.neighbours, [](auto& task) { return !task.reference; });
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
    // The lease's leader is as old as the lease. The fastest config since then need not lead under
    // a shared winner or a requirement.
    const v1::Job& job = work.session.plan().job();
    if (task.leader_ms && task.baseline_ms && job.winner() != v1::WINNER_SHARED &&
        job.require().empty()) {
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
