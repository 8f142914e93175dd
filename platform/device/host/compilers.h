#pragma once

#include <string>
#include <string_view>

#include "platform/device/device.h"

namespace tunefleet {

// The program that compiles `language` for a host device. Throws Error if there is none.
[[nodiscard]] std::string HostCompilerProgram(const Device& device, std::string_view language);

}  // namespace tunefleet
