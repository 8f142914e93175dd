#pragma once

#include <functional>
#include <span>
#include <string>

#include "agent/backends/kernel.h"
#include "agent/backends/opencl/session.h"
#include "platform/device/opencl_api.h"

namespace tunefleet::agent {

// What the driver tells of a kernel that was built from source with -cl-kernel-arg-info, before any
// of its arguments is set.
[[nodiscard]] KernelInfo QueryOpenClKernel(cl_kernel kernel, cl_device_id device,
                                           const std::string& entry);

// Builds the kernels' source again with more text at its end. Null if that fails.
using OpenClBuild = std::function<OpenClOwned<cl_program>(const std::string& more)>;

// Finds the sizes of parameters whose types have names of the source's own. Drivers do not tell
// them, and PoCL takes a value of any size.
void MeasureOpenClStructs(const OpenClBuild& build_with, cl_device_id device,
                          std::span<KernelInfo> kernels);

}  // namespace tunefleet::agent
