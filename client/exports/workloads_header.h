#pragma once

#include <string>

#include "client/exports/header_parts.h"
#include "core/base/value.h"
#include "core/lookup/best_index.h"

namespace tunefleet::client {

// A C header with a function from a workload to the config that GetBestConfig gives for it, by the
// bests of `set`, which are of one kernel. For each architecture it asks as the target that was
// tuned last, and gives no config that has failed or was revoked for the workload on another of its
// targets. The `given` values of the workload are built in. An empty `profile` is the default one.
// Throws Error: kNotFound if it could give nothing, kInvalidArgument for what C cannot express.
[[nodiscard]] std::string WorkloadsHeader(const BestSet& set, const Values& given,
                                          const std::string& profile,
                                          const TargetTest& is_meant = {});

}  // namespace tunefleet::client
