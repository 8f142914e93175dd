#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "platform/device/device.h"
#include "platform/metrics/endpoint.h"

namespace tunefleet::v1 {
class Lease;
class Report;
}  // namespace tunefleet::v1

// The agent's metrics (docs/watching.md). Their labels name this node's devices, or are words from
// a fixed list. All of this is thread-safe.
namespace tunefleet::agent {

// Serves them for as long as the result lives. Throws as metrics::Endpoint does.
[[nodiscard]] std::unique_ptr<metrics::Endpoint> ServeMetrics(const std::string& address);

// Whether a server has welcomed the agent. It is also what /readyz answers.
void NoteConnected(bool is_connected);

// Call it for each device at the start, and at each change.
void NoteInService(const Device& device, bool is_in_service);

// Counts a report's compilations and, unless it is a final's, its trials.
void CountReport(const v1::Lease& lease, const v1::Report& report);

// Counts the device as busy while it lives. Make one for each turn at verifying and timing.
class BusyDevice {
 public:
  // `device` must outlive it.
  BusyDevice(const Device& device, bool is_final);
  BusyDevice(const BusyDevice&) = delete;
  BusyDevice& operator=(const BusyDevice&) = delete;
  ~BusyDevice();

 private:
  const Device& device_;
  bool is_final_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tunefleet::agent
