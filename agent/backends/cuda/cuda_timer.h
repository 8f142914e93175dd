#pragma once

#include <functional>
#include <optional>

#include "agent/backends/backend.h"
#include "agent/backends/cuda/blocking_kernel.h"
#include "agent/backends/cuda/cuda_memory.h"
#include "agent/backends/cuda/session.h"

namespace tunefleet::agent {

// Times work in a session's stream by two events.
class CudaTimer {
 public:
  explicit CudaTimer(const CudaSession& session);

  // Pushes everything out of the L2 cache, by filling a buffer of its size.
  void FlushCache();
  void FreeFlushBuffer() { flush_.reset(); }

  // Calls `enqueue` and waits for what it queued. The first launch of a kernel must not be `held`
  // (see BlockingKernel): the driver may wait for the card while it loads code or sizes stacks.
  [[nodiscard]] Milliseconds Time(const std::function<void()>& enqueue, bool held);

 private:
  const CudaSession& session_;
  CudaOwned<CUevent> start_;
  CudaOwned<CUevent> stop_;
  BlockingKernel blocking_kernel_;
  std::optional<CudaBuffer> flush_;
};

}  // namespace tunefleet::agent
