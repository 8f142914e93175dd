#include "agent/compilers/nvrtc/standard_headers.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "agent/compilers/search_path.h"

namespace tunefleet::agent {
namespace {

// For printf, assert, malloc, memcpy and their like, which NVRTC declares by itself.
constexpr const char* kBuiltInText = "#include <stddef.h>\n";

constexpr const char* kStddefText = R"(#pragma once
#ifndef NULL
#define NULL nullptr
#endif
namespace std { using ::size_t; using ::ptrdiff_t; using nullptr_t = decltype(nullptr); }
)";

// The types are those of libcu++, which declares them too, so that a source may include both.
constexpr const char* kStdintText = R"(#pragma once
#include <stddef.h>
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#else
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t; typedef int64_t intptr_t; typedef uint64_t uintptr_t;
#endif
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
)";

// INFINITY and NAN have to be constant expressions. NVRTC 12.0 has no bit cast.
constexpr const char* kMathText = R"(#pragma once
#if __has_builtin(__builtin_bit_cast)
#define __tunefleet_infinity __builtin_bit_cast(float, 0x7f800000)
#define __tunefleet_nan __builtin_bit_cast(float, 0x7fc00000)
#else
#define __tunefleet_infinity (1.0f / 0.0f)
#define __tunefleet_nan (0.0f / 0.0f)
#endif
#ifndef INFINITY
#define INFINITY __tunefleet_infinity
#endif
#ifndef NAN
#define NAN __tunefleet_nan
#endif
#ifndef HUGE_VALF
#define HUGE_VALF __tunefleet_infinity
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)HUGE_VALF)
#endif
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif
namespace std {
using ::abs; using ::fabs; using ::fmin; using ::fmax; using ::fma; using ::fmod; using ::floor;
using ::ceil; using ::round; using ::rint; using ::trunc; using ::copysign; using ::sqrt;
using ::cbrt; using ::hypot; using ::pow; using ::exp; using ::exp2; using ::expm1; using ::log;
using ::log2; using ::log10; using ::log1p; using ::sin; using ::cos; using ::tan; using ::asin;
using ::acos; using ::atan; using ::atan2; using ::sinh; using ::cosh; using ::tanh; using ::erf;
using ::erfc; using ::isnan; using ::isinf; using ::isfinite; using ::signbit; using ::ldexp;
using ::frexp; using ::modf; using ::scalbn; using ::nextafter; using ::remainder; using ::fdim;
using ::lround; using ::llround; using ::lrint; using ::llrint; using ::nearbyint; using ::asinh;
using ::acosh; using ::atanh; using ::lgamma; using ::tgamma; using ::logb; using ::ilogb;
}
)";

constexpr const char* kLimitsText = "#include <cuda/std/climits>\n";
constexpr const char* kFloatText = R"(#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)";

constexpr const char* kAlgorithmText = R"(#pragma once
namespace std {
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
}
)";

constexpr auto kStandardHeaders = std::to_array<StandardHeader>({
    {"assert.h", kBuiltInText},
    {"cassert", kBuiltInText},
    {"stdio.h", kBuiltInText},
    {"cstdio", kBuiltInText},
    {"stdlib.h", kBuiltInText},
    {"cstdlib", kBuiltInText},
    {"string.h", kBuiltInText},
    {"cstring", kBuiltInText},
    {"stdbool.h", kBuiltInText},
    {"stddef.h", kStddefText},
    {"cstddef", "#include <stddef.h>\n"},
    {"stdint.h", kStdintText},
    {"cstdint", "#include <stdint.h>\n"},
    {"inttypes.h", "#include <stdint.h>\n"},
    {"math.h", kMathText},
    {"algorithm", kAlgorithmText},
    {"cmath", "#include <math.h>\n"},
    {"limits.h", kLimitsText},
    {"climits", kLimitsText},
    {"float.h", kFloatText},
    {"cfloat", kFloatText},
    {"limits", "#include <cuda/std/limits>\nnamespace std { using namespace ::cuda::std; }\n"},
    {"utility", "#include <cuda/std/utility>\nnamespace std { using namespace ::cuda::std; }\n"},
    {"type_traits",
     "#include <cuda/std/type_traits>\nnamespace std { using namespace ::cuda::std; }\n"},
});

}  // namespace

std::vector<StandardHeader> StandardHeadersFor(const CompileRequest& request) {
  const std::vector<std::filesystem::path> folders = HeaderSearchPath(request);
  std::vector<StandardHeader> headers;
  for (const StandardHeader& header : kStandardHeaders) {
    const auto has_it = [&](const std::filesystem::path& folder) {
      std::error_code failed;
      return std::filesystem::is_regular_file(folder / header.name, failed);
    };
    if (std::ranges::none_of(folders, has_it)) headers.push_back(header);
  }
  return headers;
}

}  // namespace tunefleet::agent
