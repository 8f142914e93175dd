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
