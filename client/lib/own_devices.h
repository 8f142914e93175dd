#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "client/discovery/discovery.h"
#include "platform/device/device.h"

namespace tunefleet::library {

// What the program has done with CUDA or HIP.
struct DriverUse {
  bool is_started = false;
  std::optional<int> current_device{};  // The calling thread's.
};

// Nothing for any other backend. It neither loads nor starts the driver.
[[nodiscard]] DriverUse OwnDriverUse(const std::string& backend);

// A backend's devices, discovered once in a process for each choice of visible ones. Unless the
// program `has_started` the driver, a child process does it: a driver that has started is of no use
// in the program's forked children, and no longer heeds CUDA_VISIBLE_DEVICES. Only a
// library that was shipped without tunefleet-devices starts the driver itself.
//
// Throws Error (kUnavailable) if the driver has not answered within 10 s of the first call, or
// within `deadline` if that is longer. Thread-safe.
[[nodiscard]] Discovery DevicesOf(const std::string& backend, bool has_started,
                                  std::chrono::milliseconds deadline,
                                  client::DevicesFor purpose = client::DevicesFor::kLookups);

}  // namespace tunefleet::library
