#pragma once

#include "core/base/value.h"
#include "core/space/space.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// Those of a current NVIDIA GPU, keyed as in v1::Target. They stand in where there is no device.
[[nodiscard]] const Values& TypicalGpuLimits();

struct FirstSpace {
  Space space;
  Values workload;
  bool reads_limits = false;  // If so, the space is another on another device.
};

// The space of the job's first workload. The job needs only parameters and constraints, and
// whatever they name. Throws Error.
[[nodiscard]] FirstSpace FirstSpaceOf(const v1::Job& job,
                                      const Values& limits = TypicalGpuLimits());

}  // namespace tunefleet
