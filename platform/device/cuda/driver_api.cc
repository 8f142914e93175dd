#include "platform/device/cuda/driver_api.h"

#include <fmt/core.h>

#include "core/base/error.h"

namespace tunefleet {
namespace {

static_assert(kGpuSuccess == CUDA_SUCCESS);
static_assert(kGpuInvalidValue == CUDA_ERROR_INVALID_VALUE);
static_assert(kGpuOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kGpuInvalidSource == CUDA_ERROR_INVALID_SOURCE);
static_assert(kGpuUndefinedSymbol == CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND);
static_assert(kGpuModuleInitFailed == CUDA_ERROR_SHARED_OBJECT_INIT_FAILED);
static_assert(kGpuNotFound == CUDA_ERROR_NOT_FOUND);
static_assert(kGpuIllegalAddress == CUDA_ERROR_ILLEGAL_ADDRESS);
static_assert(kGpuLaunchOutOfResources == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
static_assert(kGpuLaunchTimeout == CUDA_ERROR_LAUNCH_TIMEOUT);
static_assert(kGpuAssert == CUDA_ERROR_ASSERT);
static_assert(kGpuLaunchFailed == CUDA_ERROR_LAUNCH_FAILED);
static_assert(kGpuCooperativeLaunchTooLarge == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
static_assert(kCudaDeviceUnavailable == CUDA_ERROR_DEVICE_UNAVAILABLE);
static_assert(kCudaHardwareStackError == CUDA_ERROR_HARDWARE_STACK_ERROR);
static_assert(kCudaInvalidClusterSize == CUDA_ERROR_INVALID_CLUSTER_SIZE);
static_assert(kGpuDefaultStreamFlags == CU_STREAM_DEFAULT);
static_assert(static_cast<int>(GpuFunctionAttribute::kMaxThreads) ==
              CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(static_cast<int>(GpuFunctionAttribute::kStaticSharedBytes) ==
              CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);

const CudaDriverApi& LoadedCudaDriver();

std::string DescribeCudaResult(GpuResult code) {
  const auto result = static_cast<CUresult>(code);
  const char* name = nullptr;
  const char* text = nullptr;
  if (LoadedCudaDriver().cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      LoadedCudaDriver().cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", code);
  }
  return fmt::format("{} ({})", name, text);
}

const SharedLibrary& CudaLibrary() {
  // Plain "libcuda.so" is often the toolkit's stub, which is for linking only.
  static const auto& library = *new SharedLibrary("libcuda.so.1");
  return library;
}

const CudaDriverApi& LoadedCudaDriver() {
  static const CudaDriverApi kApi = [] {
    const SharedLibrary& library = CudaLibrary();
    CudaDriverApi api;
#define TUNEFLEET_BIND_AS_CUDA(name, cuda, hip, ...)                    \
  static_assert(kIsCalledAlike<decltype(api.name), decltype(&::cuda)>); \
  library.Bind(api.name, TUNEFLEET_QUOTE(cuda));
    TUNEFLEET_MODULE_FUNCTIONS(TUNEFLEET_BIND_AS_CUDA)
    TUNEFLEET_CUDA_FUNCTIONS(TUNEFLEET_BIND_FUNCTION)
    library.BindIfPresent(api.elapsed_ms, "cuEventElapsedTime_v2");  // From CUDA 12.8 on.
    if (api.elapsed_ms == nullptr) library.Bind(api.elapsed_ms, "cuEventElapsedTime");
    api.describe = DescribeCudaResult;
    return api;
  }();
  return kApi;
}

}  // namespace

const CudaDriverApi& CudaDriver() {
  static const CudaDriverApi& started = []() -> const CudaDriverApi& {
    const CUresult result = LoadedCudaDriver().cuInit(0);
    if (result == CUDA_SUCCESS) return LoadedCudaDriver();
    throw Error(Error::Code::kNotFound,
                result == CUDA_ERROR_STUB_LIBRARY
                    ? CudaLibrary().Path().string() + " is the toolkit's stub, not a driver"
                    : "the CUDA driver does not start: " + DescribeCudaResult(result));
  }();
  return started;
}

}  // namespace tunefleet
