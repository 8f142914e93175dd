#pragma once

#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

// The GPUs and CPUs for which OpenCL can compile. Throws Error, with the reason, if there is none.
[[nodiscard]] std::vector<Device> FindOpenClDevices();

}  // namespace tunefleet
