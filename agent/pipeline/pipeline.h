#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "agent/connection/coordinator.h"
#include "agent/pipeline/offered_device.h"
#include "agent/pipeline/options.h"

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
  ~Pipeline() override;

  void Accept(v1::Lease lease) override;
  void Revoke(const v1::LeaseId& lease) override;

  // How long it has had no lease. That is as exact as the calls are frequent.
  [[nodiscard]] std::chrono::nanoseconds IdleTime();

  // Abandons all unfinished work, and any that comes later. It does not wait; the destructor does.
  void Stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tunefleet::agent
