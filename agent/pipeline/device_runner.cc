#include "agent/pipeline/device_runner.h"

#include <algorithm>

#include "agent/executor/timeline.h"
#include "agent/metrics/agent_metrics.h"
#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {
namespace {

// The device does not take a value of the config on trial.
class RefusedSetting : public Error {
 public:
  explicit RefusedSetting(const Error& cause) : Error(cause) {}
};

}  // namespace

PhysicalDevice::PhysicalDevice(const OfferedDevice& offer, SharedServices& services)
    : timings(offer.device.kind == DeviceKind::kCpu
                  ? TimingQueue(services.cpu, offer.slots, &services.builder.pool().semaphore())
                  : TimingQueue(gpu.emplace(services.options.lock_dir, offer.device.uuid),
                                offer.slots, nullptr)) {
  const PipelineOptions& options = services.options;
  if (!options.allow.contains("device_settings")) return;
  settings.emplace(offer.device, options.settings_command, options.settings_dir);
  if (!settings->MayBeChanged()) return;
  timings.Run([this] { const Settings::Restorer of_an_earlier_agent(&*settings); }, {});
}

v1::Report DeviceRunner::Run(const v1::Lease& lease, const Session& session,
                             const std::function<void()>& on_start, const std::stop_token& stop) {
  Executor& executor =
      session.plan().job().has_command() ? static_cast<Executor&>(commands_) : kernels_;
  PreparedLease work(lease, session, services_.devices, services_.options.allow.contains("cpu"),
                     stop);
  executor.BuildAll(work);
  v1::Report report;
  for (int index = 0; index < std::ssize(work.workloads); ++index) {
    const WorkloadConfigs& needed = work.workloads[index];
    std::vector<v1::Measurement> measured;
    const auto timing = [&] {
      on_start();
      measured = Measure(executor, work, index);
    };
    if (!needed.Runnable().empty()) physical_.timings.Run(timing, stop);
    auto next = measured.begin();
    for (int i = 0; i < std::ssize(needed.contenders); ++i) {
      if (index == 0) report.add_outcomes();
      v1::Measurement& measurement = *report.mutable_outcomes(i)->add_measurements();
      const std::optional<v1::Measurement> obstacle = needed.FindObstacle(i);
      measurement = obstacle ? *obstacle : *next++;
      measurement.set_compile_ms(needed.contenders[i].build->ClaimCompileMs());
    }
  }
  work.DescribeNodesPart(services_.options.confinement, report);
  return report;
}

std::vector<v1::Measurement> DeviceRunner::Measure(Executor& executor, const PreparedLease& work,
                                                   int index) {
  const Session& session = work.session;
  const TimelineSpan span(work.lease.has_trial() ? "trial" : "final");
  const BusyDevice busy(session.device, work.lease.has_final());
  const Settings::Restorer restorer(physical_.settings ? &*physical_.settings : nullptr);
  const BeforeRun apply_settings = [&](const Values& config) {
    if (std::ranges::count(session.plan().permissions(), "device_settings") == 0) return;
    const PreparedConfig& first = work.workloads[index].contenders.front();
    const ResolvedConfig resolved =
        session.plan().Resolve(config, first.workload, session.device.limits);
    try {
      physical_.settings->Apply(resolved.device_settings);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kInvalidArgument || config != first.config) throw;
      throw RefusedSetting(error);
    }
  };
  if (work.lease.has_final()) return executor.HoldFinal(work, index, apply_settings);
  try {
    return {executor.Measure(work, index, apply_settings)};
  } catch (const RefusedSetting& refusal) {
    return {Failed(v1::TRIAL_STATUS_LAUNCH_ERROR, refusal.what())};
  }
}

}  // namespace tunefleet::agent
