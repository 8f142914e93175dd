#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/device/device.h"
#include "platform/system/confinement.h"

namespace tunefleet::agent {

// The variables that show a program `device`, and hide the node's other GPUs where that can be
// done. `all_devices` were found under `confinement`.
[[nodiscard]] std::map<std::string, std::string> DeviceEnvironment(
    const Device& device, const std::vector<Device>& all_devices, const Confinement& confinement);

}  // namespace tunefleet::agent
