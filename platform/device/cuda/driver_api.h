#pragma once

#include <cuda.h>

#include "platform/device/module_api.h"
#include "platform/device/shared_library.h"

// These and ModuleApi's are in a CUDA 12.0 driver, under the symbols that both 12's and 13's cuda.h
// choose.
// clang-format off
#define TUNEFLEET_CUDA_FUNCTIONS(F)                                                                \
  F(cuInit) F(cuDriverGetVersion) F(cuGetErrorName) F(cuGetErrorString) F(cuDeviceGetCount)        \
  F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDeviceTotalMem)                    \
  F(cuDeviceGetUuid_v2) F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease)                   \
  F(cuCtxSetCurrent) F(cuFuncSetAttribute) F(cuTexObjectCreate) F(cuTexObjectDestroy)              \
  F(cuArray3DCreate) F(cuArrayDestroy) F(cuMemcpy3D) F(cuLaunchKernelEx) F(cuTensorMapEncodeTiled) \
  F(cuOccupancyMaxActiveClusters)
// clang-format on

namespace tunefleet {

struct CudaDriverApi : ModuleApi {
  TUNEFLEET_CUDA_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)
};

// Loads and initialises the driver on first use. Throws Error if that fails. Thread-safe.
[[nodiscard]] const CudaDriverApi& CudaDriver();

}  // namespace tunefleet
