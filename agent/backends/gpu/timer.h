#pragma once

#include <functional>
#include <optional>

#include "agent/backends/backend.h"
#include "agent/backends/gpu/blocking_kernel.h"
#include "agent/backends/gpu/buffer.h"
#include "agent/backends/gpu/session.h"

namespace tunefleet::agent {

// Times work in a session's stream by two events.
class GpuTimer {
 public:
  explicit GpuTimer(const GpuSession& session);

  // Pushes everything out of the card's caches, by filling a buffer.
  void FlushCache();
  void FreeFlushBuffer() { flush_.reset(); }

  // Calls `enqueue` and waits for what it queued. The first launch of a kernel must not be `held`
  // (see BlockingKernel): the driver may wait for the card while it loads code or sizes stacks.
  [[nodiscard]] Milliseconds Time(const std::function<void()>& enqueue, bool held);

 private:
  const GpuSession& session_;
  GpuOwned<GpuEvent> start_;
  GpuOwned<GpuEvent> stop_;
  BlockingKernel blocking_kernel_;
  std::optional<GpuBuffer> flush_;
};

}  // namespace tunefleet::agent
