#pragma once

#include <span>
#include <string>

#include "tunefleet/v1/best.pb.h"

namespace tunefleet::client {

// The JSON that vLLM and SGLang load for a kernel: a config for each batch size, which is the one
// integer in which the workloads differ. Throws Error unless the bests are of one kernel, target
// and profile, and that integer tells their workloads apart.
[[nodiscard]] std::string VllmConfigs(std::span<const v1::Best> bests);

}  // namespace tunefleet::client
