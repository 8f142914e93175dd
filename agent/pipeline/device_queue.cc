#include "agent/pipeline/device_queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/metrics/agent_metrics.h"
#include "agent/pipeline/probe.h"
#include "agent/worker/protocol/messages.h"
#include "core/base/text.h"
#include "platform/logging/log_scope.h"
#include "platform/system/signals.h"

namespace tunefleet::agent {
namespace {

// Three machine errors, or nine crashes and time-outs, which are more often the config's fault.
constexpr int kSuspicionBeforeProbe = 9;
constexpr int kSuspicionOfMachineError = 3;

constexpr std::size_t kMaxReasonBytes = 500;

// The server checks this too, but the node's operator need not trust it to.
void CheckPermissions(const Plan& plan, const Device& device, const PipelineOptions& options) {
  std::vector<std::string> needed = plan.permissions();
  if (device.kind == DeviceKind::kCpu && !plan.job().has_command()) needed.emplace_back("cpu");
  for (const std::string& permission : needed) {
    if (options.allow.contains(permission)) continue;
    throw Error(Error::Code::kPermissionDenied,
                "the job needs an agent with --allow " + permission);
  }
}

v1::Report MachineErrorReport(const v1::Lease& lease, std::string_view cause) {
  v1::Report report;
  for (int i = 0; i < std::max(1, lease.final().contenders_size()); ++i) {
    v1::Outcome& outcome = *report.add_outcomes();
    for (int workload = 0; workload < lease.workloads_size(); ++workload) {
      *outcome.add_measurements() = Failed(v1::TRIAL_STATUS_MACHINE_ERROR, cause);
    }
  }
  return report;
}

const v1::Measurement* FindStatus(const v1::Report& report, v1::TrialStatus status) {
  for (const v1::Outcome& outcome : report.outcomes()) {
    for (const v1::Measurement& measurement : outcome.measurements()) {
      if (measurement.status() == status) return &measurement;
    }
  }
  return nullptr;
}

int SuspicionAfter(const v1::Report& report, int before) {
  if (FindStatus(report, v1::TRIAL_STATUS_MACHINE_ERROR)) return before + kSuspicionOfMachineError;
  if (FindStatus(report, v1::TRIAL_STATUS_OK)) return 0;
  const bool died =
      FindStatus(report, v1::TRIAL_STATUS_CRASHED) || FindStatus(report, v1::TRIAL_STATUS_TIMEOUT);
  return died ? before + 1 : before;
}

}  // namespace

DeviceQueue::DeviceQueue(int index, const OfferedDevice& offer, PhysicalDevice& physical,
                         SharedServices& services)
    : index_(index), offer_(offer), services_(services), runner_(offer.device, physical, services) {
  NoteInService(offer.device, true);
  const BlockedSignals blocked;
  for (int slot = 0; slot < offer.slots; ++slot) {
    slots_.emplace_back([this](const std::stop_token& stop) { ServeSlot(stop); });
  }
}

void DeviceQueue::Accept(v1::Lease lease) {
  const MutexLock lock(mutex_);
  if (!out_of_service_.empty()) return services_.coordinator.Release(lease.id());
  unfinished_[KeyOf(lease.id())] = std::stop_source();
  queue_.push_back(std::move(lease));
  work_arrived_.notify_one();
}

void DeviceQueue::Revoke(const v1::LeaseId& lease) {
  const MutexLock lock(mutex_);
  if (auto revoked = unfinished_.extract(KeyOf(lease))) revoked.mapped().request_stop();
}

bool DeviceQueue::HasWork() {
  const MutexLock lock(mutex_);
  return !unfinished_.empty();
}

void DeviceQueue::Tidy() {
  runner_.Tidy();
  const MutexLock lock(mutex_);
  if (out_of_service_.empty() || probing_) return;
  probe_wanted_ = true;
  work_arrived_.notify_one();
}

void DeviceQueue::Stop() {
  for (std::jthread& slot : slots_) slot.request_stop();
}

void DeviceQueue::ServeSlot(const std::stop_token& stop) {
  const LogScope scope({.device = offer_.device.name, .toolkit = offer_.device.toolkit});
  while (true) {
    std::optional<v1::Lease> lease;
    std::stop_source abandon(std::nostopstate);
    {
      const MutexLock lock(mutex_);
      const auto has_work = [this]() REQUIRES(mutex_) { return probe_wanted_ || !queue_.empty(); };
      if (!work_arrived_.wait(mutex_, stop, has_work) || stop.stop_requested()) return;
      if (std::exchange(probe_wanted_, false)) {
        probing_ = true;
      } else {
        lease = std::move(queue_.front());
        queue_.pop_front();
        const auto unfinished = unfinished_.find(KeyOf(lease->id()));
        if (unfinished == unfinished_.end()) continue;
        abandon = unfinished->second;
      }
    }
    const std::stop_callback on_stop(stop, [&] { abandon.request_stop(); });
    lease ? Serve(*lease, abandon.get_token()) : Probe(stop);
  }
}

void DeviceQueue::Serve(const v1::Lease& lease, const std::stop_token& stop) {
  const LogScope scope({.job = lease.job_id(), .lease = lease.id().id()});
  Coordinator& coordinator = services_.coordinator;
  v1::Report report;
  try {
    if (lease.has_input_check()) {
      for (const v1::NodeInputs& inputs : lease.input_check().inputs()) {
        report.add_unchanged(services_.builder.digests().IsUnchanged(inputs));
      }
    } else {
      const Session session = OpenSession(lease, offer_.device, services_.job_cache, coordinator,
                                          services_.scratch, stop);
      CheckPermissions(session.plan(), offer_.device, services_.options);
      report = runner_.Run(lease, session, [&] { coordinator.Start(lease.id(), stop); }, stop);
    }
  } catch (const std::exception& error) {
    if (stop.stop_requested()) return;
    report = MachineErrorReport(lease, error.what());
  }
  const v1::Measurement* machine_error = FindStatus(report, v1::TRIAL_STATUS_MACHINE_ERROR);
  if (machine_error != nullptr)
    spdlog::warn("job {}: {}", lease.job_id(), machine_error->message());

  const MutexLock lock(mutex_);
  if (unfinished_.erase(KeyOf(lease.id())) == 0) return;
  suspicion_ = SuspicionAfter(report, suspicion_);
  if (suspicion_ >= kSuspicionBeforeProbe && !probing_) probe_wanted_ = true;
  *report.mutable_lease() = lease.id();
  CountReport(lease, report);
  coordinator.Finish(std::move(report));
}

// A job can cause machine errors too, with a broken reference say. So only the probe's verdict
// counts.
void DeviceQueue::Probe(const std::stop_token& stop) {
  const std::string fault = CleanText(FindFault(stop), kMaxReasonBytes);
  const MutexLock lock(mutex_);
  probing_ = false;
  suspicion_ = 0;
  if (stop.stop_requested() || fault.empty() == out_of_service_.empty()) return;
  out_of_service_ = fault;
  services_.coordinator.SetOutOfService(index_, fault);
  const Device& device = offer_.device;
  NoteInService(device, fault.empty());
  if (fault.empty())
    return spdlog::info("{} with {} is back in service", device.name, device.toolkit);
  spdlog::error("{} with {} is out of service: {}", device.name, device.toolkit, fault);
  for (auto& [key, abandon] : std::exchange(unfinished_, {})) {
    abandon.request_stop();
    v1::LeaseId lease;
    lease.set_id(key.first);
    lease.set_epoch(key.second);
    services_.coordinator.Release(lease);
  }
}

std::string DeviceQueue::FindFault(const std::stop_token& stop) try {
  const auto job = std::make_shared<LocalJob>(Plan(ProbeJob(offer_.device)), LocalJob::Blobs(),
                                              services_.scratch);
  const Session session{JobCache::kNoJob, job, offer_.device, services_.job_cache};
  const v1::Report report = runner_.Run(ProbeLease(), session, [] {}, stop);
  const v1::Measurement& measurement = report.outcomes(0).measurements(0);
  // The probe may well be too short for the timer.
  const bool works = measurement.status() == v1::TRIAL_STATUS_OK ||
                     measurement.status() == v1::TRIAL_STATUS_BAD_TIMING;
  return works ? "" : "a trivial kernel fails: " + measurement.message();
} catch (const std::exception& error) {
  return std::string("a trivial kernel fails: ") + error.what();
}

}  // namespace tunefleet::agent
