#pragma once

#include <stop_token>
#include <string>

#include "agent/runner/worker_options.h"
#include "platform/device/device.h"

namespace tunefleet::agent {

// DiscoverDevices, in one short-lived worker for each backend, so that no vendor library is loaded
// here. A backend that crashes or hangs is reported as missing. Throws Error if no worker can be
// started, and kCancelled once `stop` is requested.
[[nodiscard]] Discovery ListDevices(const WorkerOptions& options, const DeviceFilter& filter = {},
                                    const std::stop_token& stop = {});

}  // namespace tunefleet::agent
