#pragma once

#include "client/lib/query.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet::library {

// The target that `choice` means, as agents name it. Without a backend it is of the first that has
// a device here. Without an index, a CUDA or HIP device is the calling thread's current one. Throws
// Error if there is none, and as DevicesOf does. Thread-safe.
[[nodiscard]] v1::Target OwnTarget(const TargetChoice& choice,
                                   std::chrono::milliseconds deadline = {});

}  // namespace tunefleet::library
