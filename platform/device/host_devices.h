#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platform/device/device.h"

namespace tunefleet {

// The CPU once for each compiler on PATH: gcc first, then clang, then other versions of them
// (gcc-13). Throws Error if there is none.
[[nodiscard]] std::vector<Device> FindHostDevices();

// One of those, without asking the other compilers for their versions. Throws Error.
[[nodiscard]] Device FindHostDevice(int index);

// The program that compiles `language` for a host device. Throws Error if there is none.
[[nodiscard]] std::string HostCompilerProgram(const Device& device, std::string_view language);

}  // namespace tunefleet
