#include "agent/compilers/nvrtc/nvrtc_headers.h"

#include <array>

namespace tunefleet::agent {
namespace {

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

constexpr const char* kAlgorithmText = R"(#pragma once
namespace std {
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
}
)";

constexpr auto kNvrtcHeaders = std::to_array<StandardHeader>({
    {"assert.h", "#include <stddef.h>\n"},
    {"stdint.h", kStdintText},
    {"algorithm", kAlgorithmText},
    {"limits.h", "#include <cuda/std/climits>\n"},
    {"limits", "#include <cuda/std/limits>\nnamespace std { using namespace ::cuda::std; }\n"},
    {"utility", "#include <cuda/std/utility>\nnamespace std { using namespace ::cuda::std; }\n"},
    {"type_traits",
     "#include <cuda/std/type_traits>\nnamespace std { using namespace ::cuda::std; }\n"},
});

}  // namespace

std::vector<StandardHeader> NvrtcHeadersFor(const CompileRequest& request) {
  return StandardHeadersFor(request, kNvrtcHeaders);
}

}  // namespace tunefleet::agent
