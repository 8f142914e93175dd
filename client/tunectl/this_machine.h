#pragma once

#include "platform/device/device.h"

namespace tunefleet::client {

// DiscoverDevices, with the drivers' caches kept in TUNEFLEET_HOME.
[[nodiscard]] Discovery DiscoverHere(const DeviceFilter& filter = {});

}  // namespace tunefleet::client
