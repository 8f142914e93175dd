#pragma once

#include <cstddef>
#include <memory>

#include "platform/device/device.h"
#include "platform/device/module_api.h"

namespace tunefleet::agent {

class GpuLaunch;
class GpuSession;
class GpuTimer;

// A process's hold on one card, with all that differs between CUDA and HIP.
class GpuCard {
 public:
  virtual ~GpuCard() = default;

  // The driver, with this card made the current one. If that fails, so does the call that follows.
  [[nodiscard]] virtual const ModuleApi& Use() const = 0;

  [[nodiscard]] virtual std::unique_ptr<GpuLaunch> NewLaunch(const GpuSession& session,
                                                             GpuTimer& timer) const = 0;

  [[nodiscard]] virtual unsigned timing_event_flags() const = 0;

  // For host memory in which a running kernel sees what the host writes.
  [[nodiscard]] virtual unsigned mapped_memory_flags() const = 0;

  // Filling so many bytes pushes everything else out of its caches.
  [[nodiscard]] virtual std::size_t FlushBytes(const Device& device) const = 0;
};

}  // namespace tunefleet::agent
