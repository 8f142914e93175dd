#pragma once

#include "client/lib/query.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet::library {

// The target that `choice` means, as agents name it. Without a backend it is of the first that has
// a device here. Throws Error if there is none. A backend's devices are discovered once in a
// process. Thread-safe.
[[nodiscard]] v1::Target OwnTarget(const TargetChoice& choice);

}  // namespace tunefleet::library
