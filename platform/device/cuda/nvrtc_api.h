#pragma once

#include <nvrtc.h>

#include <filesystem>
#include <string>
#include <vector>

#include "platform/device/shared_library.h"

// clang-format off
#define TUNEFLEET_NVRTC_FUNCTIONS(F)                                                               \
  F(nvrtcVersion) F(nvrtcGetErrorString) F(nvrtcGetNumSupportedArchs) F(nvrtcGetSupportedArchs)    \
  F(nvrtcCreateProgram) F(nvrtcDestroyProgram) F(nvrtcAddNameExpression) F(nvrtcCompileProgram)    \
  F(nvrtcGetProgramLogSize) F(nvrtcGetProgramLog) F(nvrtcGetCUBINSize) F(nvrtcGetCUBIN)            \
  F(nvrtcGetPTXSize) F(nvrtcGetPTX) F(nvrtcGetLoweredName)
// clang-format on

namespace tunefleet {

struct NvrtcApi {
  TUNEFLEET_NVRTC_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)

  int version = 0;                 // As CUDA counts: 13000 for 13.0, 12090 for 12.9.
  std::string toolkit;             // "nvrtc 13.0".
  std::vector<int> architectures;  // 80 for sm_80.
  std::vector<std::filesystem::path> include_dirs;  // The toolkit's headers, if it has them.
};

inline constexpr int kOldestCudaMajor = 12;
inline constexpr int kNewestCudaMajor = 13;

// The NVRTC of one major version, from the first of NvrtcCandidates that has one; null if there is
// none. Thread-safe.
[[nodiscard]] const NvrtcApi* FindNvrtc(int major);

}  // namespace tunefleet
