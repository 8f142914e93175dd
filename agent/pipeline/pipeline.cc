#include "agent/pipeline/pipeline.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "agent/pipeline/device_queue.h"
#include "platform/system/pause.h"

namespace tunefleet::agent {

// What the toolkits that reach one physical device have in common.
class PhysicalDevice {
 public:
  PhysicalDevice(const OfferedDevice& offer, SharedServices& services) {
    const PipelineOptions& options = services.options;
    if (offer.device.kind == DeviceKind::kCpu) {
      timings_ =
          std::make_unique<TimingQueue>(services.cpu, offer.slots, &services.pool.semaphore());
    } else {
      gpu_ = std::make_unique<DeviceLock>(options.lock_dir, offer.device.uuid);
      timings_ = std::make_unique<TimingQueue>(*gpu_, offer.slots, nullptr);
    }
    if (!options.allow.contains("device_settings")) return;
    settings_ =
        std::make_unique<Settings>(offer.device, options.settings_command, options.settings_dir);
    if (!settings_->MayBeChanged()) return;
    timings_->Run([this] { const Settings::Restorer of_an_earlier_agent(settings_.get()); }, {});
  }

  [[nodiscard]] TimingQueue& timings() const { return *timings_; }
  [[nodiscard]] Settings* settings() const { return settings_.get(); }

 private:
  std::unique_ptr<DeviceLock> gpu_;
  std::unique_ptr<TimingQueue> timings_;
  std::unique_ptr<Settings> settings_;
};

struct Pipeline::Parts {
  void KeepTidy(const std::stop_token& stop) {
    while (Pause(stop, services.options.tidy_period)) {
      try {
        bool idle = true;
        for (DeviceQueue& queue : queues) idle = queue.Tidy() && idle;
        services.Tidy(idle, stop);
      } catch (const std::exception& error) {
        if (!stop.stop_requested()) spdlog::warn("cannot tidy up: {}", error.what());
      }
    }
  }

  SharedServices services;
  std::map<std::string, PhysicalDevice> by_uuid{};
  std::deque<DeviceQueue> queues{};
  std::atomic<Deadline> last_work = std::chrono::steady_clock::now();
  std::jthread tidier{};
};

Pipeline::Pipeline(const PipelineOptions& options, const std::vector<OfferedDevice>& offers,
                   std::vector<Device> devices, const std::filesystem::path& scratch,
                   Coordinator& coordinator)
    : parts_(new Parts{.services = {options, scratch, std::move(devices), coordinator}}) {
  SharedServices& services = parts_->services;
  for (int index = 0; index < std::ssize(offers); ++index) {
    const OfferedDevice& offer = offers[index];
    const PhysicalDevice& physical =
        parts_->by_uuid.try_emplace(offer.device.uuid, offer, services).first->second;
    parts_->queues.emplace_back(index, offer, physical.timings(), physical.settings(), services);
  }
  parts_->tidier =
      std::jthread([parts = parts_.get()](const std::stop_token& stop) { parts->KeepTidy(stop); });
}

Pipeline::~Pipeline() { Stop(); }

void Pipeline::Accept(v1::Lease lease) {
  if (lease.device() < 0 || lease.device() >= std::ssize(parts_->queues)) {
    spdlog::warn("job {}: the server leased device {}, which there is not", lease.job_id(),
                 lease.device());
    return parts_->services.coordinator.Release(lease.id());
  }
  parts_->last_work = std::chrono::steady_clock::now();
  DeviceQueue& queue = parts_->queues[lease.device()];
  queue.Accept(std::move(lease));
}

void Pipeline::Revoke(const v1::LeaseId& lease) {
  for (DeviceQueue& queue : parts_->queues) queue.Revoke(lease);
}

std::chrono::nanoseconds Pipeline::IdleTime() {
  const Deadline now = std::chrono::steady_clock::now();
  if (std::ranges::any_of(parts_->queues, &DeviceQueue::HasWork)) parts_->last_work = now;
  return now - parts_->last_work.load();
}

void Pipeline::Stop() {
  for (DeviceQueue& queue : parts_->queues) queue.Stop();
}

}  // namespace tunefleet::agent
