#pragma once

#include "platform/device/cuda/driver_api.h"
#include "platform/device/device.h"

namespace tunefleet {

// The card with the device's uuid, wherever it stands among those that this process is shown.
// Throws Error (kNotFound) if it is not among them.
[[nodiscard]] CUdevice CudaCardOf(const Device& device);

}  // namespace tunefleet
