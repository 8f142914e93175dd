#pragma once

// HIP's own headers. Those of Debian 12 are from ROCm 5.2, and what they lack is added here.

// Without the templates that share their names with functions.
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(bugprone-reserved-identifier)
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/hiprtc.h>

#include <cstddef>
#include <tuple>

// NOLINTBEGIN(readability-identifier-naming)
#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#else
using hipDeviceProp_tR0000 = hipDeviceProp_t;
extern "C" hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000* properties, int card);
#endif

#ifndef hipEventDisableSystemFence
#define hipEventDisableSystemFence 0x20000000
extern "C" hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t, unsigned, unsigned, unsigned,
                                                       unsigned, unsigned, unsigned, unsigned,
                                                       hipStream_t, void**);
#endif
// NOLINTEND(readability-identifier-naming)

namespace tunefleet::doubles {

// For decltype, where releases differ in a parameter's const.
template <std::size_t kIndex, typename Result, typename... Parameters>
std::tuple_element_t<kIndex, std::tuple<Parameters...>> ParameterOf(Result (*)(Parameters...));

}  // namespace tunefleet::doubles
