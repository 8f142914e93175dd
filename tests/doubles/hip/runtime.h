#pragma once

// The double of libamdhip64 holds each call to HIP's rules, and then has its own copy of the CUDA
// driver's double do the work.

#include <cuda.h>

#include <functional>

#include "tests/doubles/hip/hip_api.h"

namespace tunefleet::doubles {

inline constexpr int kAmdSharedBytes = 65536;

inline void Expect(bool condition, hipError_t otherwise = hipErrorInvalidValue) {
  if (!condition) throw otherwise;  // NOLINT(hicpp-exception-baseclass)
}

// Rejects the call with the error of that number. A kernel's fault ends the process, as in ROCm 6.
void Pass(CUresult result);

// Starts the runtime as any call does, and runs `body` under its lock on this thread's card.
hipError_t OnCard(const std::function<void()>& body);

[[nodiscard]] int UnitsOfCurrentCard();

inline CUdeviceptr InCuda(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }
inline CUstream InCuda(hipStream_t stream) { return reinterpret_cast<CUstream>(stream); }
inline CUevent InCuda(hipEvent_t event) { return reinterpret_cast<CUevent>(event); }

}  // namespace tunefleet::doubles
