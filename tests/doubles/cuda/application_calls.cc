// Calls that applications, lookups and NVIDIA's Python bindings make, and the agent does not.

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "tests/doubles/cuda/driver.h"

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuCtxGetCurrent(CUcontext* context) {
  return AfterInit([&](DriverState&) { *context = CurrentContext(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return AfterInit([&](DriverState& state) {
    Require(state.contexts.contains(CurrentContext()), CUDA_ERROR_INVALID_CONTEXT);
    const Card* const card = &state.contexts.at(CurrentContext())->card;
    *device = static_cast<CUdevice>(std::ranges::find(state.visible, card) - state.visible.begin());
  });
}

CUresult cuCtxSynchronize() {
  return InContext([](DriverContext& context) { context.Finish(); });
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return InContext([&](DriverContext& context) {
    *free = *total = context.card.MemoryBytes();
    for (const auto& [start, block] : context.memory.blocks()) {
      if (!block.on_host) *free -= block.bytes;
    }
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return InContext([&](DriverContext& context) {
    Require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CUDA_ERROR_NOT_SUPPORTED);
    Require(context.memory.Find(address, 0) != nullptr);
    *static_cast<CUdeviceptr*>(value) = address;
  });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache /*preference*/) {
  return InContext([&](DriverContext& context) { (void)context.kernels.At(function); });
}

// Triton's launcher links to these, and an ordinary launch calls none.
CUresult cuCtxGetLimit(std::size_t* /*value*/, CUlimit /*limit*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuCtxSetLimit(CUlimit /*limit*/, std::size_t /*value*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* /*status*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

// The driver's private parts. NVRTC asks for its cache there, and does without.
CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  *table = nullptr;
  return CUDA_ERROR_NOT_SUPPORTED;
}

// The double has one version of each call: the one that cuda.h chooses.
CUresult cuGetProcAddress(const char* symbol, void** function, int /*version*/,
                          cuuint64_t /*flags*/, CUdriverProcAddressQueryResult* status) {
  *function = dlsym(RTLD_DEFAULT, (std::string(symbol) + "_v2").c_str());
  if (*function == nullptr) *function = dlsym(RTLD_DEFAULT, symbol);
  if (status != nullptr) {
    *status =
        *function == nullptr ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CU_GET_PROC_ADDRESS_SUCCESS;
  }
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
