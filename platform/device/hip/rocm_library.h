#pragma once

#include <string>

#include "platform/device/shared_library.h"

namespace tunefleet {

// A library of ROCm 6 or later, such as "libhiprtc.so". It is the one that the process has loaded,
// or else the first in ROCM_PATH, HIP_PATH, the system's search path, /opt/rocm and the active
// conda environment. Throws Error (kNotFound).
[[nodiscard]] SharedLibrary LoadRocmLibrary(const std::string& name);

}  // namespace tunefleet
