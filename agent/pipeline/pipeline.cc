#include "agent/pipeline/pipeline.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace tunefleet::agent {

// An hour by default, for a job whose end we missed while the server was away.
constexpr std::uint64_t kTidiesUntilJobIsForgotten = 180;

Pipeline::Pipeline(const PipelineOptions& options, const std::vector<OfferedDevice>& offers,
                   std::vector<Device> devices, const std::filesystem::path& scratch,
                   Coordinator& coordinator)
    : services_{options, scratch, std::move(devices), coordinator} {
  for (int index = 0; index < std::ssize(offers); ++index) {
    const OfferedDevice& offer = offers[index];
    PhysicalDevice& physical =
        by_uuid_.try_emplace(offer.device.uuid, offer, services_).first->second;
    queues_.emplace_back(index, offer, physical, services_);
  }
  tidier_ = std::jthread([this](const std::stop_token& stop) { KeepTidy(stop); });
}

void Pipeline::KeepTidy(const std::stop_token& stop) {
  Deadline next = DeadlineIn(services_.options.tidy_period);
  while (!stop.stop_requested()) {
    std::vector<std::int64_t> ended;
    {
      const MutexLock lock(mutex_);
      job_ended_.wait_until(mutex_, stop, next,
                            [this]() REQUIRES(mutex_) { return !ended_.empty(); });
      ended.swap(ended_);
    }
    for (const std::int64_t job_id : ended) services_.job_cache.EndJob(job_id);
    if (std::chrono::steady_clock::now() < next) continue;
    Tidy(stop);
    next = DeadlineIn(services_.options.tidy_period);
  }
}

void Pipeline::Tidy(const std::stop_token& stop) try {
  for (DeviceQueue& queue : queues_) queue.Tidy();
  services_.builder.pool().Tidy();
  services_.job_cache.Tidy(kTidiesUntilJobIsForgotten);
  if (!services_.compile_cache.IsTrimDue()) return;
  const auto not_during_a_timing = services_.cpu.Take(DeviceLock::Mode::kShared, stop);
  services_.compile_cache.Trim();
} catch (const std::exception& error) {
  if (!stop.stop_requested()) spdlog::warn("cannot tidy up: {}", error.what());
}

// The caller's thread may have more rights than jobs, so it must not be the one to remove files.
void Pipeline::EndJob(std::int64_t job_id) {
  const MutexLock lock(mutex_);
  ended_.push_back(job_id);
  job_ended_.notify_one();
}

void Pipeline::Accept(v1::Lease lease) {
  if (lease.device() < 0 || lease.device() >= std::ssize(queues_)) {
    spdlog::warn("job {}: the server leased device {}, which there is not", lease.job_id(),
                 lease.device());
    return services_.coordinator.Release(lease.id());
  }
  last_work_ = std::chrono::steady_clock::now();
  queues_[lease.device()].Accept(std::move(lease));
}

void Pipeline::Revoke(const v1::LeaseId& lease) {
  for (DeviceQueue& queue : queues_) queue.Revoke(lease);
}

std::chrono::nanoseconds Pipeline::IdleTime() {
  const Deadline now = std::chrono::steady_clock::now();
  if (std::ranges::any_of(queues_, &DeviceQueue::HasWork)) last_work_ = now;
  return now - last_work_.load();
}

void Pipeline::Stop() {
  for (DeviceQueue& queue : queues_) queue.Stop();
}

}  // namespace tunefleet::agent
