#pragma once

// OpenCL 1.2 is what every vendor has.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <vector>

#include "platform/device/shared_library.h"

// clang-format off
#define TUNEFLEET_OPENCL_FUNCTIONS(F)                                                              \
  F(clGetPlatformIDs) F(clGetPlatformInfo) F(clGetDeviceIDs) F(clGetDeviceInfo) F(clCreateContext) \
  F(clReleaseContext) F(clCreateCommandQueue) F(clReleaseCommandQueue) F(clFinish)                 \
  F(clCreateBuffer) F(clCreateSubBuffer) F(clCreateImage) F(clReleaseMemObject)                    \
  F(clEnqueueWriteBuffer) F(clEnqueueReadBuffer) F(clEnqueueFillBuffer) F(clEnqueueCopyBuffer)     \
  F(clCreateProgramWithSource) F(clCreateProgramWithBinary) F(clBuildProgram) F(clReleaseProgram)  \
  F(clGetProgramInfo) F(clGetProgramBuildInfo) F(clCreateKernel) F(clReleaseKernel)                \
  F(clGetKernelInfo) F(clGetKernelArgInfo) F(clGetKernelWorkGroupInfo) F(clSetKernelArg)           \
  F(clEnqueueNDRangeKernel) F(clGetEventInfo) F(clGetEventProfilingInfo) F(clReleaseEvent)         \
  F(clCreateUserEvent) F(clSetUserEventStatus) F(clSetEventCallback) F(clEnqueueCopyBufferToImage)
// clang-format on

namespace tunefleet {

// The ICD loader's functions.
struct OpenClApi {
  TUNEFLEET_OPENCL_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)
};

// Loads the ICD loader on first use. Throws Error if that fails. Thread-safe.
[[nodiscard]] const OpenClApi& OpenCl();

// "CL_OUT_OF_RESOURCES", or "OpenCL error -9999".
[[nodiscard]] std::string OpenClErrorName(cl_int status);

// Every device of every platform that works. A Device's index counts in this list.
[[nodiscard]] std::vector<cl_device_id> OpenClDeviceIds();

// Calls one of the clGet...Info functions for a number; `Number{}` if that fails.
template <typename Number, typename Query, typename... Subject>
[[nodiscard]] Number OpenClNumber(Query query, Subject... subject) {
  Number number{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
  const cl_int status = query(subject..., sizeof(Number), static_cast<void*>(&number), nullptr);
  return status == CL_SUCCESS ? number : Number{};
}

// The same for text; empty if that fails.
template <typename Query, typename... Subject>
[[nodiscard]] std::string OpenClText(Query query, Subject... subject) {
  std::size_t size = 0;
  if (query(subject..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(subject..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  return text.substr(0, text.find('\0'));
}

}  // namespace tunefleet
