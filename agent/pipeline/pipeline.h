#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <map>
#include <thread>
#include <vector>

#include "agent/pipeline/device_queue.h"

namespace tunefleet::agent {

// Does the leases of a node: fetches the job, compiles on all cores, times on each device in turn
// with the node's other agents, and reports. Thread-safe.
class Pipeline final : public LeaseTaker {
 public:
  // Leases name `offers` by their index. `devices` are all that the node has. `scratch` is a folder
  // that the pipeline has to itself. Throws Error if a folder in `options` cannot be used.
  Pipeline(const PipelineOptions& options, const std::vector<OfferedDevice>& offers,
           std::vector<Device> devices, const std::filesystem::path& scratch,
           Coordinator& coordinator);
  ~Pipeline() override { Stop(); }

  void Accept(v1::Lease lease) override;
  void Revoke(const v1::LeaseId& lease) override;
  void EndJob(std::int64_t job_id) override;

  // How long it has had no lease. That is as exact as the calls are frequent.
  [[nodiscard]] std::chrono::nanoseconds IdleTime();

  // Abandons all unfinished work, and any that comes later. It does not wait; the destructor does.
  void Stop();

 private:
  void KeepTidy(const std::stop_token& stop);
  void Tidy(const std::stop_token& stop);

  SharedServices services_;
  std::map<std::string, PhysicalDevice> by_uuid_;
  std::deque<DeviceQueue> queues_;
  std::atomic<Deadline> last_work_ = std::chrono::steady_clock::now();
  Mutex mutex_;
  std::condition_variable_any job_ended_;
  std::vector<std::int64_t> ended_ GUARDED_BY(mutex_);
  std::jthread tidier_;
};

}  // namespace tunefleet::agent
