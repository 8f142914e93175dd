#pragma once

#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

// The cards that the driver shows and NVRTC compiles for. Throws Error, with the reason, if there
// is none.
[[nodiscard]] std::vector<Device> FindCudaDevices();

}  // namespace tunefleet
