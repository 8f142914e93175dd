#pragma once

#include <span>
#include <string>

#include "core/base/value.h"
#include "tunefleet/v1/best.pb.h"

namespace tunefleet::client {

// A C header (docs/library.md) with one config for each architecture among `bests`, which are of
// one kernel. It is that which a lookup gives for `workload`: an exact match if one of the
// architecture's targets has it, and among equals the newest. An empty `profile` is the default
// one. Throws Error (kNotFound) if no best suits the workload.
[[nodiscard]] std::string BestsHeader(std::span<const v1::Best> bests, const Values& workload,
                                      const std::string& profile);

}  // namespace tunefleet::client
