#pragma once

// hiprtc, declared here so that building needs no ROCm. tests/doubles/hip/declarations.cc holds all
// of this to HIP's own headers.

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

// Each as F(our name, hiprtc's, parameters...). All return a HiprtcResult.
// clang-format off
#define TUNEFLEET_HIPRTC_FUNCTIONS(F)                                                              \
  F(create, hiprtcCreateProgram, HiprtcHandle*, const char*, const char*, int, const char**,       \
    const char**)                                                                                  \
  F(destroy, hiprtcDestroyProgram, HiprtcHandle*)                                                  \
  F(add_name, hiprtcAddNameExpression, HiprtcHandle, const char*)                                  \
  F(compile, hiprtcCompileProgram, HiprtcHandle, int, const char**)                                \
  F(get_symbol, hiprtcGetLoweredName, HiprtcHandle, const char*, const char**)                     \
  F(get_log_size, hiprtcGetProgramLogSize, HiprtcHandle, std::size_t*)                             \
  F(get_log, hiprtcGetProgramLog, HiprtcHandle, char*)                                             \
  F(get_code_size, hiprtcGetCodeSize, HiprtcHandle, std::size_t*)                                  \
  F(get_code, hiprtcGetCode, HiprtcHandle, char*)
// clang-format on

namespace tunefleet {

using HiprtcHandle = void*;

using HiprtcResult = unsigned;
inline constexpr HiprtcResult kHiprtcSuccess = 0;
inline constexpr HiprtcResult kHiprtcOutOfMemory = 1;

struct HiprtcApi {
#define TUNEFLEET_DECLARE_HIPRTC_FUNCTION(name, hiprtc, ...) \
  HiprtcResult (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUNEFLEET_HIPRTC_FUNCTIONS(TUNEFLEET_DECLARE_HIPRTC_FUNCTION)

  // False if it is known not to compile for "gfx950", say. It crashes when it is asked to.
  [[nodiscard]] bool MayCompileFor(std::string_view architecture) const;

  std::string toolkit;                // "hiprtc 6.3".
  std::filesystem::path include_dir;  // ROCm's headers. Empty if they are not installed with it.
};

// Loads hiprtc on first use, which needs no GPU. Throws Error. Thread-safe.
[[nodiscard]] const HiprtcApi& Hiprtc();

}  // namespace tunefleet
