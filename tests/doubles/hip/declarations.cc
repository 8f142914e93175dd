// The product declares HIP's types, constants and functions by itself. This compiles only if they
// are those of HIP's headers.

#include <cstddef>

#include "platform/device/hip/hiprtc_api.h"
#include "platform/device/hip/runtime_api.h"
#include "tests/doubles/hip/hip_api.h"

namespace tunefleet {

static_assert(kGpuSuccess == hipSuccess);
static_assert(kGpuInvalidValue == hipErrorInvalidValue);
static_assert(kGpuOutOfMemory == hipErrorOutOfMemory);
static_assert(kGpuInvalidSource == hipErrorInvalidSource);
static_assert(kGpuUndefinedSymbol == hipErrorSharedObjectSymbolNotFound);
static_assert(kGpuModuleInitFailed == hipErrorSharedObjectInitFailed);
static_assert(kGpuNotFound == hipErrorNotFound);
static_assert(kGpuIllegalAddress == hipErrorIllegalAddress);
static_assert(kGpuLaunchOutOfResources == hipErrorLaunchOutOfResources);
static_assert(kGpuLaunchTimeout == hipErrorLaunchTimeOut);
static_assert(kGpuAssert == hipErrorAssert);
static_assert(kGpuLaunchFailed == hipErrorLaunchFailure);
static_assert(kGpuCooperativeLaunchTooLarge == hipErrorCooperativeLaunchTooLarge);
static_assert(kHipInvalidConfiguration == hipErrorInvalidConfiguration);
static_assert(kHipNoDevice == hipErrorNoDevice);
static_assert(kHiprtcSuccess == HIPRTC_SUCCESS);
static_assert(kHiprtcOutOfMemory == HIPRTC_ERROR_OUT_OF_MEMORY);

static_assert(kGpuDefaultStreamFlags == hipStreamDefault);
static_assert(kHipHostMallocMapped == hipHostMallocMapped);
static_assert(kHipHostMallocCoherent == hipHostMallocCoherent);
static_assert(kHipEventDisableSystemFence == hipEventDisableSystemFence);

static_assert(static_cast<int>(GpuFunctionAttribute::kMaxThreads) ==
              HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(static_cast<int>(GpuFunctionAttribute::kStaticSharedBytes) ==
              HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);

#define TUNEFLEET_SAME_FIELD(ours, theirs)                                                \
  static_assert(offsetof(HipProperties, ours) == offsetof(hipDeviceProp_tR0000, theirs)); \
  static_assert(sizeof(HipProperties::ours) == sizeof(hipDeviceProp_tR0000::theirs))
static_assert(sizeof(HipProperties) == sizeof(hipDeviceProp_tR0000));
TUNEFLEET_SAME_FIELD(name, name);
TUNEFLEET_SAME_FIELD(memory_bytes, totalGlobalMem);
TUNEFLEET_SAME_FIELD(shared_bytes, sharedMemPerBlock);
TUNEFLEET_SAME_FIELD(registers, regsPerBlock);
TUNEFLEET_SAME_FIELD(warp_size, warpSize);
TUNEFLEET_SAME_FIELD(max_threads, maxThreadsPerBlock);
TUNEFLEET_SAME_FIELD(max_block, maxThreadsDim);
TUNEFLEET_SAME_FIELD(max_grid, maxGridSize);
TUNEFLEET_SAME_FIELD(constant_bytes, totalConstMem);
TUNEFLEET_SAME_FIELD(compute_units, multiProcessorCount);
TUNEFLEET_SAME_FIELD(l2_bytes, l2CacheSize);
TUNEFLEET_SAME_FIELD(max_threads_per_unit, maxThreadsPerMultiProcessor);
TUNEFLEET_SAME_FIELD(target, gcnArchName);
TUNEFLEET_SAME_FIELD(has_cooperative_launch, cooperativeLaunch);
TUNEFLEET_SAME_FIELD(has_ecc, ECCEnabled);

#define TUNEFLEET_SAME_CALL(Api, ours, theirs) \
  static_assert(kIsCalledAlike<decltype(Api::ours), decltype(&::theirs)>);
#define TUNEFLEET_SAME_IN_RUNTIME(ours, theirs) TUNEFLEET_SAME_CALL(HipRuntimeApi, ours, theirs)
#define TUNEFLEET_SAME_IN_MODULES(ours, cuda, hip, ...) TUNEFLEET_SAME_CALL(ModuleApi, ours, hip)
#define TUNEFLEET_SAME_IN_HIPRTC(ours, theirs, ...) TUNEFLEET_SAME_CALL(HiprtcApi, ours, theirs)
TUNEFLEET_HIP_FUNCTIONS(TUNEFLEET_SAME_IN_RUNTIME)
TUNEFLEET_MODULE_FUNCTIONS(TUNEFLEET_SAME_IN_MODULES)
TUNEFLEET_HIPRTC_FUNCTIONS(TUNEFLEET_SAME_IN_HIPRTC)

}  // namespace tunefleet
