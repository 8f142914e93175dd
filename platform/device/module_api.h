#pragma once

// HIP's module API mirrors CUDA's driver API. This is what the two have in common, declared without
// either's headers, so that one piece of code runs kernels through both.

#include <cstddef>
#include <string>
#include <type_traits>

// Opaque handles. They have CUDA's names, and so pass to its other calls as they are.
// NOLINTBEGIN(readability-identifier-naming)
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

// Each as F(our name, CUDA's, HIP's, parameters...). All return a GpuResult.
// clang-format off
#define TUNEFLEET_MODULE_FUNCTIONS(F)                                                              \
  F(create_stream, cuStreamCreate, hipStreamCreateWithFlags, GpuStream*, unsigned)                 \
  F(destroy_stream, cuStreamDestroy, hipStreamDestroy, GpuStream)                                  \
  F(await_stream, cuStreamSynchronize, hipStreamSynchronize, GpuStream)                            \
  F(create_event, cuEventCreate, hipEventCreateWithFlags, GpuEvent*, unsigned)                     \
  F(destroy_event, cuEventDestroy, hipEventDestroy, GpuEvent)                                      \
  F(record_event, cuEventRecord, hipEventRecord, GpuEvent, GpuStream)                              \
  F(allocate, cuMemAlloc, hipMalloc, GpuAddress*, std::size_t)                                     \
  F(free, cuMemFree, hipFree, GpuAddress)                                                          \
  F(allocate_on_host, cuMemHostAlloc, hipHostMalloc, void**, std::size_t, unsigned)                \
  F(free_on_host, cuMemFreeHost, hipHostFree, void*)                                               \
  F(address_on_card, cuMemHostGetDevicePointer, hipHostGetDevicePointer, GpuAddress*, void*,       \
    unsigned)                                                                                      \
  F(copy_to_card, cuMemcpyHtoD, hipMemcpyHtoD, GpuAddress, const void*, std::size_t)               \
  F(copy_to_host, cuMemcpyDtoH, hipMemcpyDtoH, void*, GpuAddress, std::size_t)                     \
  F(queue_copy, cuMemcpyDtoDAsync, hipMemcpyDtoDAsync, GpuAddress, GpuAddress, std::size_t,        \
    GpuStream)                                                                                     \
  F(queue_fill, cuMemsetD8Async, hipMemsetD8Async, GpuAddress, unsigned char, std::size_t,         \
    GpuStream)                                                                                     \
  F(load_module, cuModuleLoadData, hipModuleLoadData, GpuModule*, const void*)                     \
  F(unload_module, cuModuleUnload, hipModuleUnload, GpuModule)                                     \
  F(find_function, cuModuleGetFunction, hipModuleGetFunction, GpuFunction*, GpuModule,             \
    const char*)                                                                                   \
  F(find_variable, cuModuleGetGlobal, hipModuleGetGlobal, GpuAddress*, std::size_t*, GpuModule,    \
    const char*)                                                                                   \
  F(get_attribute, cuFuncGetAttribute, hipFuncGetAttribute, int*, GpuFunctionAttribute,            \
    GpuFunction)                                                                                   \
  F(count_resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,                            \
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*, GpuFunction, int, std::size_t)       \
  F(launch, cuLaunchKernel, hipModuleLaunchKernel, GpuFunction, unsigned, unsigned, unsigned,      \
    unsigned, unsigned, unsigned, unsigned, GpuStream, void**, void**)
// clang-format on

namespace tunefleet {

using GpuAddress = unsigned long long;  // NOLINT(google-runtime-int): it is CUdeviceptr.
using GpuEvent = CUevent_st*;
using GpuFunction = CUfunc_st*;
using GpuModule = CUmod_st*;
using GpuStream = CUstream_st*;

// A CUresult or a hipError_t. The two have the same numbers for these, and others besides.
using GpuResult = unsigned;
inline constexpr GpuResult kGpuSuccess = 0;
inline constexpr GpuResult kGpuInvalidValue = 1;
inline constexpr GpuResult kGpuOutOfMemory = 2;
inline constexpr GpuResult kGpuInvalidSource = 300;
inline constexpr GpuResult kGpuUndefinedSymbol = 302;
inline constexpr GpuResult kGpuModuleInitFailed = 303;
inline constexpr GpuResult kGpuNotFound = 500;
inline constexpr GpuResult kGpuIllegalAddress = 700;
inline constexpr GpuResult kGpuLaunchOutOfResources = 701;
inline constexpr GpuResult kGpuLaunchTimeout = 702;
inline constexpr GpuResult kGpuAssert = 710;
inline constexpr GpuResult kGpuLaunchFailed = 719;
inline constexpr GpuResult kGpuCooperativeLaunchTooLarge = 720;

// Only one of the two gives these.
inline constexpr GpuResult kHipInvalidConfiguration = 9;
inline constexpr GpuResult kCudaDeviceUnavailable = 46;
inline constexpr GpuResult kCudaHardwareStackError = 714;  // Up to 718 follow other faults.
inline constexpr GpuResult kCudaTensorMemoryLeak = 721;
inline constexpr GpuResult kCudaInvalidClusterSize = 912;

inline constexpr unsigned kGpuDefaultStreamFlags = 0;

// NOLINTNEXTLINE(performance-enum-size): the vendors' is of this size.
enum class GpuFunctionAttribute : unsigned {
  kMaxThreads = 0,
  kStaticSharedBytes = 1,
};

struct ModuleApi {
#define TUNEFLEET_DECLARE_MODULE_FUNCTION(name, cuda, hip, ...) \
  GpuResult (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUNEFLEET_MODULE_FUNCTIONS(TUNEFLEET_DECLARE_MODULE_FUNCTION)

  // CUDA has two versions of it.
  GpuResult (*elapsed_ms)(float*, GpuEvent, GpuEvent) = nullptr;

  // "CUDA_ERROR_ILLEGAL_ADDRESS (an illegal memory access was encountered)".
  std::string (*describe)(GpuResult) = nullptr;
};

// Whether a function may be called through a pointer of another type: its result and parameters are
// integers or pointers of the same sizes. For holding our declarations to a vendor's header.
template <typename Ours, typename Theirs>
inline constexpr bool kIsCalledAlike =
    sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs> && std::is_scalar_v<Theirs>;

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
inline constexpr bool kIsCalledAlike<OurResult (*)(Ours...), TheirResult (*)(Theirs...)> =
    // NOLINTNEXTLINE(misc-redundant-expression): two parameters may be of one type.
    kIsCalledAlike<OurResult, TheirResult> && (kIsCalledAlike<Ours, Theirs> && ...);

}  // namespace tunefleet
