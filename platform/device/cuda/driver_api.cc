#include "platform/device/cuda/driver_api.h"

#include <fmt/core.h>

#include "core/base/error.h"

namespace tunefleet {

std::string CudaDriverApi::Describe(CUresult result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", name, text);
}

const CudaDriverApi& CudaDriver() {
  static const CudaDriverApi kApi = [] {
    // Plain "libcuda.so" is often the toolkit's stub, which is for linking only.
    const SharedLibrary library("libcuda.so.1");
    CudaDriverApi api;
    TUNEFLEET_CUDA_FUNCTIONS(TUNEFLEET_BIND_FUNCTION)
    library.BindIfPresent(api.event_elapsed_ms, "cuEventElapsedTime_v2");
    if (api.event_elapsed_ms == nullptr) library.Bind(api.event_elapsed_ms, "cuEventElapsedTime");

    const CUresult result = api.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY) {
      throw Error(Error::Code::kNotFound,
                  library.Path().string() + " is the toolkit's stub, not a driver");
    }
    if (result != CUDA_SUCCESS) {
      throw Error(Error::Code::kNotFound,
                  "the CUDA driver does not start: " + api.Describe(result));
    }
    return api;
  }();
  return kApi;
}

}  // namespace tunefleet
