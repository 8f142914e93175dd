#include "agent/compilers/standard_headers.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "agent/compilers/search_path.h"

namespace tunefleet::agent {
namespace {

// For printf, malloc, memcpy and their like, which the compilers declare by themselves.
constexpr const char* kBuiltInText = "#include <stddef.h>\n";

constexpr const char* kStddefText = R"(#pragma once
#ifndef NULL
#define NULL nullptr
#endif
#if defined(__clang__) && !defined(offsetof)
#define offsetof __builtin_offsetof
#endif
namespace std { using ::size_t; using ::ptrdiff_t; using nullptr_t = decltype(nullptr); }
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

constexpr const char* kFloatText = R"(#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
)";

constexpr auto kStandardHeaders = std::to_array<StandardHeader>({
    {"cassert", "#include <assert.h>\n"},
    {"stdio.h", kBuiltInText},
    {"cstdio", kBuiltInText},
    {"stdlib.h", kBuiltInText},
    {"cstdlib", kBuiltInText},
    {"string.h", kBuiltInText},
    {"cstring", kBuiltInText},
    {"stdbool.h", kBuiltInText},
    {"stddef.h", kStddefText},
    {"cstddef", "#include <stddef.h>\n"},
    {"cstdint", "#include <stdint.h>\n"},
    {"inttypes.h", "#include <stdint.h>\n"},
    {"math.h", kMathText},
    {"cmath", "#include <math.h>\n"},
    {"climits", "#include <limits.h>\n"},
    {"float.h", kFloatText},
    {"cfloat", kFloatText},
});

}  // namespace

std::vector<StandardHeader> StandardHeadersFor(const CompileRequest& request,
                                               std::span<const StandardHeader> compilers_own) {
  std::vector<StandardHeader> headers(kStandardHeaders.begin(), kStandardHeaders.end());
  headers.insert(headers.end(), compilers_own.begin(), compilers_own.end());
  const std::vector<std::filesystem::path> folders = HeaderSearchPath(request);
  std::erase_if(headers, [&](const StandardHeader& header) {
    return std::ranges::any_of(folders, [&](const std::filesystem::path& folder) {
      std::error_code failed;
      return std::filesystem::is_regular_file(folder / header.name, failed);
    });
  });
  return headers;
}

}  // namespace tunefleet::agent
