#pragma once

#include <cuda.h>

#include <string>

#include "platform/device/shared_library.h"

// All of these are in a CUDA 12.0 driver, under the symbols that both 12's and 13's cuda.h choose.
// clang-format off
#define TUNEFLEET_CUDA_FUNCTIONS(F)                                                                \
  F(cuInit) F(cuDriverGetVersion) F(cuGetErrorName) F(cuGetErrorString) F(cuDeviceGetCount)        \
  F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDeviceTotalMem)                    \
  F(cuDeviceGetUuid_v2) F(cuDevicePrimaryCtxRetain) F(cuDevicePrimaryCtxRelease)                   \
  F(cuCtxSetCurrent) F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamSynchronize) F(cuEventCreate)  \
  F(cuEventDestroy) F(cuEventRecord) F(cuMemAlloc) F(cuMemFree) F(cuMemHostAlloc) F(cuMemFreeHost) \
  F(cuMemHostGetDevicePointer) F(cuMemcpyHtoD) F(cuMemcpyDtoH) F(cuMemcpyDtoDAsync)                \
  F(cuMemsetD8Async) F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction)                  \
  F(cuModuleGetGlobal) F(cuFuncGetAttribute) F(cuFuncSetAttribute) F(cuTexObjectCreate)            \
  F(cuTexObjectDestroy) F(cuLaunchKernel) F(cuArray3DCreate) F(cuArrayDestroy) F(cuMemcpy3D)       \
  F(cuLaunchKernelEx) F(cuTensorMapEncodeTiled) F(cuOccupancyMaxActiveClusters)                    \
  F(cuOccupancyMaxActiveBlocksPerMultiprocessor)
// clang-format on

namespace tunefleet {

struct CudaDriverApi {
  TUNEFLEET_CUDA_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)

  // cuEventElapsedTime_v2 where the driver has it (12.8), else the first version.
  CUresult (*event_elapsed_ms)(float*, CUevent, CUevent) = nullptr;

  // "CUDA_ERROR_ILLEGAL_ADDRESS (an illegal memory access was encountered)".
  [[nodiscard]] std::string Describe(CUresult result) const;
};

// Loads and initialises the driver on first use. Throws Error if that fails. Thread-safe.
[[nodiscard]] const CudaDriverApi& CudaDriver();

}  // namespace tunefleet
