#pragma once

#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

// The cards that the driver shows and NVRTC compiles for. Throws Error, with the reason, if there
// is none.
[[nodiscard]] std::vector<Device> FindCudaDevices();

// The same with the cards that no NVRTC here compiles for, whose toolkit is "no nvrtc". A program
// that was compiled elsewhere runs on those too.
[[nodiscard]] std::vector<Device> FindCudaCards();

}  // namespace tunefleet
