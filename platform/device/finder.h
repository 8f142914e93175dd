#pragma once

#include <string_view>
#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

// How one backend's devices are found. Its folder defines a function that returns this, and names
// that in its CMakeLists.txt. Each call throws Error, with the reason, if it has no device to give.
struct DeviceFinder {
  std::vector<Device> (*find)() = nullptr;
  std::string_view remedy{};  // What to install or change then.

  // The rest is optional.
  std::vector<Device> (*find_for_lookups)() = nullptr;  // See DeviceFilter::for_lookups.
  Device (*find_one)(int index) = nullptr;              // If that is quicker than finding all.
  Device (*for_architecture)(std::string_view architecture, std::string_view compiler) = nullptr;
};

}  // namespace tunefleet
