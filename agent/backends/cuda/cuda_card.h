#pragma once

#include "agent/backends/gpu/session.h"
#include "platform/device/cuda/driver_api.h"

namespace tunefleet::agent {

// GpuSession::Driver, with the calls that only CUDA has.
[[nodiscard]] inline const CudaDriverApi& CudaDriverFor(const GpuSession& session) {
  (void)session.Driver();
  return CudaDriver();
}

}  // namespace tunefleet::agent
