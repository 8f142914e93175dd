#pragma once

#include <functional>

#include "agent/backends/gpu/session.h"

namespace tunefleet::agent {

// Keeps the host's launch latency out of timings, as NVBench does: a kernel holds the stream up
// while the timed work is queued behind it, so the card finds the start event, the launches and the
// stop event all waiting.
class BlockingKernel {
 public:
  explicit BlockingKernel(const GpuSession& session);

  // Calls `enqueue` while the stream is held up. If that waits for the card, as every launch does
  // under a profiler, the hold ends by itself, and after a few such times none is tried again.
  void HoldDuring(const std::function<void()>& enqueue);

 private:
  // In host memory that the card can reach.
  struct Flags {
    volatile unsigned released;  // The last hold that may end.
    volatile unsigned expired;   // The last hold that ended by itself.
  };

  const GpuSession& session_;
  GpuOwned<GpuModule> module_;
  GpuOwned<void*> flags_;
  GpuAddress flags_on_card_ = 0;
  GpuFunction function_ = nullptr;
  unsigned hold_ = 0;
  int expired_in_a_row_ = 0;
};

}  // namespace tunefleet::agent
