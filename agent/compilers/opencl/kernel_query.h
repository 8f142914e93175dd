#pragma once

#include <string>

#include "agent/backends/kernel.h"
#include "platform/device/opencl_api.h"

namespace tunefleet::agent {

// What the driver tells of a kernel that was built from source with -cl-kernel-arg-info, before any
// of its arguments is set.
[[nodiscard]] KernelInfo QueryOpenClKernel(cl_kernel kernel, cl_device_id device,
                                           const std::string& entry);

}  // namespace tunefleet::agent
