#include "platform/device/opencl_api.h"

namespace tunefleet {

const OpenClApi& OpenCl() {
  static const OpenClApi kApi = [] {
    const SharedLibrary library("libOpenCL.so.1");
    OpenClApi api;
    TUNEFLEET_OPENCL_FUNCTIONS(TUNEFLEET_BIND_FUNCTION)
    return api;
  }();
  return kApi;
}

std::string OpenClErrorName(cl_int status) {
#define TUNEFLEET_NAME(code) \
  if (status == (code)) return #code
  TUNEFLEET_NAME(CL_DEVICE_NOT_FOUND);
  TUNEFLEET_NAME(CL_DEVICE_NOT_AVAILABLE);
  TUNEFLEET_NAME(CL_COMPILER_NOT_AVAILABLE);
  TUNEFLEET_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
  TUNEFLEET_NAME(CL_OUT_OF_RESOURCES);
  TUNEFLEET_NAME(CL_OUT_OF_HOST_MEMORY);
  TUNEFLEET_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
  TUNEFLEET_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
  TUNEFLEET_NAME(CL_BUILD_PROGRAM_FAILURE);
  TUNEFLEET_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
  TUNEFLEET_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  TUNEFLEET_NAME(CL_INVALID_VALUE);
  TUNEFLEET_NAME(CL_INVALID_DEVICE);
  TUNEFLEET_NAME(CL_INVALID_CONTEXT);
  TUNEFLEET_NAME(CL_INVALID_COMMAND_QUEUE);
  TUNEFLEET_NAME(CL_INVALID_MEM_OBJECT);
  TUNEFLEET_NAME(CL_INVALID_IMAGE_SIZE);
  TUNEFLEET_NAME(CL_INVALID_BINARY);
  TUNEFLEET_NAME(CL_INVALID_BUILD_OPTIONS);
  TUNEFLEET_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
  TUNEFLEET_NAME(CL_INVALID_KERNEL_NAME);
  TUNEFLEET_NAME(CL_INVALID_ARG_INDEX);
  TUNEFLEET_NAME(CL_INVALID_ARG_VALUE);
  TUNEFLEET_NAME(CL_INVALID_ARG_SIZE);
  TUNEFLEET_NAME(CL_INVALID_KERNEL_ARGS);
  TUNEFLEET_NAME(CL_INVALID_WORK_GROUP_SIZE);
  TUNEFLEET_NAME(CL_INVALID_WORK_ITEM_SIZE);
  TUNEFLEET_NAME(CL_INVALID_OPERATION);
  TUNEFLEET_NAME(CL_INVALID_BUFFER_SIZE);
  TUNEFLEET_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
#undef TUNEFLEET_NAME
  return "OpenCL error " + std::to_string(status);
}

std::vector<cl_device_id> OpenClDeviceIds() {
  const OpenClApi& cl = OpenCl();
  cl_uint count = 0;
  if (cl.clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  if (cl.clGetPlatformIDs(count, platforms.data(), nullptr) != CL_SUCCESS) return {};

  std::vector<cl_device_id> all;
  for (cl_platform_id platform : platforms) {
    if (cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> ids(count);
    if (cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr) == CL_SUCCESS) {
      all.insert(all.end(), ids.begin(), ids.end());
    }
  }
  return all;
}

}  // namespace tunefleet
