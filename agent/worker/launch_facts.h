#pragma once

// A JIT compiler decides most of a launch, and says so in KernelInfo::launch_facts, as JSON:
//
//   threads, shared_bytes, cooperative
//   cluster     The blocks for each of the job's, in three dimensions.
//   parameters  All that the kernel gets. Each has one of:
//     value          Its bytes.
//     scratch_bytes  A pointer to so many bytes for each block.
//     argument       A pointer to the job's buffer at this position; or with shape, box,
//                    stride_bytes and swizzle_bytes, a tensor map of it.

#include <cstddef>
#include <functional>
#include <string_view>

#include "agent/backends/kernel.h"

namespace tunefleet::agent {

// The job's `step` as a backend has to launch it. Throws DeviceError if the facts do not fit it.
[[nodiscard]] Step WithLaunchFacts(const Step& step, std::string_view facts,
                                   const std::function<Buffer*(std::size_t bytes)>& allocate);

}  // namespace tunefleet::agent
