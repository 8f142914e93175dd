#include "agent/pipeline/pipeline.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "agent/pipeline/station.h"
#include "platform/system/pause.h"

namespace tunefleet::agent {

// What the toolkits that reach one physical device have in common.
class PhysicalDevice {
 public:
  PhysicalDevice(const Offer& offer, Workshop& workshop) {
    const PipelineOptions& options = workshop.options;
    if (offer.device.kind == DeviceKind::kCpu) {
      lane_ = std::make_unique<Lane>(workshop.cpu, offer.slots, &workshop.pool.seats());
    } else {
      gpu_ = std::make_unique<DeviceLock>(options.lock_dir, offer.device.uuid);
      lane_ = std::make_unique<Lane>(*gpu_, offer.slots, nullptr);
    }
    if (!options.allow.contains("device_settings")) return;
    settings_ =
        std::make_unique<Settings>(offer.device, options.settings_keeper, options.settings_dir);
    if (!settings_->MayBeChanged()) return;
    lane_->Pass([this] { const Settings::Restorer of_an_earlier_agent(settings_.get()); }, {});
  }

  [[nodiscard]] Lane& lane() const { return *lane_; }
  [[nodiscard]] Settings* settings() const { return settings_.get(); }

 private:
  std::unique_ptr<DeviceLock> gpu_;
  std::unique_ptr<Lane> lane_;
  std::unique_ptr<Settings> settings_;
};

struct Pipeline::Parts {
  void KeepTidy(const std::stop_token& stop) {
    while (Pause(stop, workshop.options.tidy_period)) {
      try {
        bool idle = true;
        for (Station& station : stations) idle = station.Tidy() && idle;
        workshop.Tidy(idle, stop);
      } catch (const std::exception& error) {
        if (!stop.stop_requested()) spdlog::warn("cannot tidy up: {}", error.what());
      }
    }
  }

  Workshop workshop;
  std::map<std::string, PhysicalDevice> by_uuid{};
  std::deque<Station> stations{};
  std::atomic<Deadline> last_work = std::chrono::steady_clock::now();
  std::jthread tidier{};
};

Pipeline::Pipeline(const PipelineOptions& options, const std::vector<Offer>& offers,
                   std::vector<Device> devices, const std::filesystem::path& scratch,
                   Coordinator& coordinator)
    : parts_(new Parts{.workshop = {options, scratch, std::move(devices), coordinator}}) {
  Workshop& workshop = parts_->workshop;
  for (int index = 0; index < std::ssize(offers); ++index) {
    const Offer& offer = offers[index];
    const PhysicalDevice& physical =
        parts_->by_uuid.try_emplace(offer.device.uuid, offer, workshop).first->second;
    parts_->stations.emplace_back(index, offer, physical.lane(), physical.settings(), workshop);
  }
  parts_->tidier =
      std::jthread([parts = parts_.get()](const std::stop_token& stop) { parts->KeepTidy(stop); });
}

Pipeline::~Pipeline() { Stop(); }

void Pipeline::Accept(v1::Lease lease) {
  if (lease.device() < 0 || lease.device() >= std::ssize(parts_->stations)) {
    spdlog::warn("job {}: the server leased device {}, which there is not", lease.job_id(),
                 lease.device());
    return parts_->workshop.coordinator.Release(lease.id());
  }
  parts_->last_work = std::chrono::steady_clock::now();
  Station& station = parts_->stations[lease.device()];
  station.Accept(std::move(lease));
}

void Pipeline::Revoke(const v1::LeaseId& lease) {
  for (Station& station : parts_->stations) station.Revoke(lease);
}

std::chrono::nanoseconds Pipeline::IdleTime() {
  const Deadline now = std::chrono::steady_clock::now();
  if (std::ranges::any_of(parts_->stations, &Station::HasWork)) parts_->last_work = now;
  return now - parts_->last_work.load();
}

void Pipeline::Stop() {
  for (Station& station : parts_->stations) station.Stop();
}

}  // namespace tunefleet::agent
