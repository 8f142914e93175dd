#include "agent/pipeline/device_queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/metrics/agent_metrics.h"
#include "agent/pipeline/probe.h"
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
      *outcome.add_measurements() = FailedTrial(v1::TRIAL_STATUS_MACHINE_ERROR, cause);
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

DeviceQueue::DeviceQueue(int index, const OfferedDevice& offer, TimingQueue& timings,
                         Settings* settings, SharedServices& services)
    : index_(index),
      offer_(offer),
      services_(services),
      runner_(offer.device, timings, settings, services) {
  NoteInService(offer.device, true);
  const BlockedSignals blocked;
  for (int slot = 0; slot < offer.slots; ++slot) {
    slots_.emplace_back([this](const std::stop_token& stop) { ServeSlot(stop); });
  }
}

void DeviceQueue::Accept(v1::Lease lease) {
  const std::scoped_lock guard(mutex_);
  if (!out_of_service_.empty()) return services_.coordinator.Release(lease.id());
  unfinished_[KeyOf(lease.id())] = std::stop_source();
  queue_.push_back(std::move(lease));
  work_arrived_.notify_one();
}

void DeviceQueue::Revoke(const v1::LeaseId& lease) {
  const std::scoped_lock guard(mutex_);
  if (auto revoked = unfinished_.extract(KeyOf(lease))) revoked.mapped().request_stop();
}

bool DeviceQueue::HasWork() {
  const std::scoped_lock guard(mutex_);
  return !unfinished_.empty();
}

bool DeviceQueue::Tidy() {
  std::unique_lock guard(mutex_);
  const bool idle = unfinished_.empty();
  if (!out_of_service_.empty() && !probing_) {
    probe_wanted_ = true;
    work_arrived_.notify_one();
  }
  guard.unlock();
  runner_.Tidy(idle);
  return idle;
}

void DeviceQueue::Stop() {
  for (std::jthread& slot : slots_) slot.request_stop();
}

void DeviceQueue::ServeSlot(const std::stop_token& stop) {
  const LogScope scope({.device = offer_.device.name, .toolkit = offer_.device.toolkit});
  std::unique_lock guard(mutex_);
  while (work_arrived_.wait(guard, stop, [this] { return probe_wanted_ || !queue_.empty(); }) &&
         !stop.stop_requested()) {
    if (std::exchange(probe_wanted_, false)) {
      probing_ = true;
      guard.unlock();
      Probe(stop);
      guard.lock();
      probing_ = false;
      continue;
    }
    const v1::Lease lease = std::move(queue_.front());
    queue_.pop_front();
    const auto unfinished = unfinished_.find(KeyOf(lease.id()));
    if (unfinished == unfinished_.end()) continue;
    std::stop_source abandon = unfinished->second;
    guard.unlock();
    {
      const std::stop_callback on_stop(stop, [&] { abandon.request_stop(); });
      Serve(lease, abandon.get_token());
    }
    guard.lock();
  }
}

void DeviceQueue::Serve(const v1::Lease& lease, const std::stop_token& stop) {
  const LogScope scope({.job = lease.job_id(), .lease = lease.id().id()});
  Coordinator& coordinator = services_.coordinator;
  v1::Report report;
  try {
    if (lease.has_input_check()) {
      for (const v1::NodeInputs& inputs : lease.input_check().inputs()) {
        report.add_unchanged(services_.builder.IsUnchanged(inputs));
      }
    } else {
      const std::shared_ptr<const LocalJob> job = services_.jobs.Get(lease, stop);
      CheckPermissions(job->plan(), offer_.device, services_.options);
      const PreparedLease work =
          Prepare(lease, *job, offer_.device, services_.options.allow.contains("cpu"),
                  services_.builder, stop);
      report = runner_.Run(work, [&] { coordinator.Start(lease.id(), stop); });
      DescribeNodesPart(work, services_.options.confinement, report);
    }
  } catch (const std::exception& error) {
    if (stop.stop_requested()) return;
    report = MachineErrorReport(lease, error.what());
  }
  const v1::Measurement* machine_error = FindStatus(report, v1::TRIAL_STATUS_MACHINE_ERROR);
  if (machine_error != nullptr)
    spdlog::warn("job {}: {}", lease.job_id(), machine_error->message());

  const std::scoped_lock guard(mutex_);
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
  const std::scoped_lock guard(mutex_);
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
  const LocalJob job(Plan(ProbeJob(offer_.device)), {}, services_.workers.scratch);
  const v1::Lease lease = ProbeLease();
  const v1::Report report =
      runner_.Run(Prepare(lease, job, offer_.device, services_.options.allow.contains("cpu"),
                          services_.builder, stop),
                  [] {});
  const v1::Measurement& measurement = report.outcomes(0).measurements(0);
  // The probe may well be too short for the timer.
  const bool works = measurement.status() == v1::TRIAL_STATUS_OK ||
                     measurement.status() == v1::TRIAL_STATUS_BAD_TIMING;
  return works ? "" : "a trivial kernel fails: " + measurement.message();
} catch (const std::exception& error) {
  return std::string("a trivial kernel fails: ") + error.what();
}

}  // namespace tunefleet::agent
