#pragma once

#include <chrono>
#include <string>

#include "platform/describe/describe.h"

namespace tunefleet::library {

// A backend's devices, discovered once in a process. Throws Error (kUnavailable) if its driver has
// not answered within 10 s of the first call, or within `deadline` if that is longer. Thread-safe.
[[nodiscard]] Discovery DevicesOf(const std::string& backend, std::chrono::milliseconds deadline);

}  // namespace tunefleet::library
