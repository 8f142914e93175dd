#pragma once

#include <string>

#include "client/exports/header_parts.h"
#include "core/base/value.h"
#include "core/lookup/best_index.h"

namespace tunefleet::client {

// A C header (docs/library.md) with one config for each architecture among the bests of `set`,
// which are of one kernel. It is that which a lookup gives for `workload`: an exact match if one of
// the architecture's targets has it, and among equals the newest; but none that has failed or was
// revoked for `workload` on another of its targets. An empty `profile` is the default one. Throws
// Error (kNotFound) if no best suits the workload.
[[nodiscard]] std::string BestsHeader(const BestSet& set, const Values& workload,
                                      const std::string& profile, const TargetTest& is_meant = {});

}  // namespace tunefleet::client
