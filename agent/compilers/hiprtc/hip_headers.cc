#include "agent/compilers/hiprtc/hip_headers.h"

#include <array>

namespace tunefleet::agent {
namespace {

// ROCm 6 builds in a few type traits under std's names, which <type_traits> would define again. So
// they are put in another namespace, and serve only where the library's are not included. The
// macros keep ROCm's hip_bf16.h and hip_fp8.h from including again what is built in.
constexpr const char* kAfterBuiltInsText = R"(#undef std
namespace __hiprtc_std {}
namespace std { using namespace __hiprtc_std; }
#define HIP_INCLUDE_HIP_AMD_DETAIL_HIP_VECTOR_TYPES_H
#define HIP_INCLUDE_HIP_AMD_DETAIL_HOST_DEFINES_H
)";

// What the real one brings beyond the built-in part, apart from the host's API.
constexpr const char* kHipRuntimeText = R"(#pragma once
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#ifndef hipThreadIdx_x
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
)";
constexpr const char* kInHipRuntimeText = "#include <hip/hip_runtime.h>\n";

constexpr const char* kHipAssertText = R"(#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
)";

// The 64-bit types are those that ROCm 6 builds in.
constexpr const char* kHipStdintText = R"(#pragma once
#include <stddef.h>
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
#define INT8_MAX __INT8_MAX__
#define INT16_MAX __INT16_MAX__
#define INT32_MAX __INT32_MAX__
#define INT64_MAX __LONG_LONG_MAX__
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX __UINT8_MAX__
#define UINT16_MAX __UINT16_MAX__
#define UINT32_MAX __UINT32_MAX__
#define UINT64_MAX (~0ULL)
#define SIZE_MAX __SIZE_MAX__
#define INT64_C(number) number##LL
#define UINT32_C(number) number##U
#define UINT64_C(number) number##ULL
)";

constexpr const char* kHipLimitsText = R"(#pragma once
#define CHAR_BIT 8
#define SCHAR_MAX __SCHAR_MAX__
#define SHRT_MAX __SHRT_MAX__
#define INT_MAX __INT_MAX__
#define LONG_MAX __LONG_MAX__
#define LLONG_MAX __LONG_LONG_MAX__
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define SHRT_MIN (-SHRT_MAX - 1)
#define INT_MIN (-INT_MAX - 1)
#define LONG_MIN (-LONG_MAX - 1)
#define LLONG_MIN (-LLONG_MAX - 1)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define USHRT_MAX 65535
#define UINT_MAX (~0U)
#define ULONG_MAX (~0UL)
#define ULLONG_MAX (~0ULL)
)";

// <limits>, <type_traits>, <utility> and <array> are the node's own.
constexpr auto kHipHeaders = std::to_array<StandardHeader>({
    {"tunefleet_after_built_ins.h", kAfterBuiltInsText},
    {"hip/hip_runtime.h", kHipRuntimeText},
    {"hip/device_functions.h", kInHipRuntimeText},
    {"hip/hip_bfloat16.h", kInHipRuntimeText},
    {"hip/hip_common.h", kInHipRuntimeText},
    {"hip/hip_complex.h", kInHipRuntimeText},
    {"hip/hip_cooperative_groups.h", kInHipRuntimeText},
    {"hip/hip_fp16.h", kInHipRuntimeText},
    {"hip/hip_math_constants.h", kInHipRuntimeText},
    {"hip/hip_runtime_api.h", kInHipRuntimeText},
    {"hip/hip_vector_types.h", kInHipRuntimeText},
    {"hip/math_functions.h", kInHipRuntimeText},
    {"assert.h", kHipAssertText},
    {"stdint.h", kHipStdintText},
    {"limits.h", kHipLimitsText},
    {"algorithm", "#include <bits/stl_algobase.h>\n"},  // The whole needs the C library.
});

}  // namespace

std::vector<StandardHeader> HipHeadersFor(const CompileRequest& request) {
  return StandardHeadersFor(request, kHipHeaders);
}

std::vector<std::string> HipHeaderOptions() {
  return {"-Dstd=__hiprtc_std", "-include", kHipHeaders.front().name};
}

}  // namespace tunefleet::agent
