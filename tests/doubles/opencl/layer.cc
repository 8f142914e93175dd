// A layer of the ICD loader that shows PoCL's devices as GPUs. PoCL compiles and runs the kernels.

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "tests/doubles/card_use.h"
#include "tests/doubles/faults.h"
#include "tests/doubles/opencl/gpus.h"

namespace tunefleet::doubles {
namespace {

struct HeldMemory {
  std::shared_ptr<CardUse> use;
  std::size_t bytes;
};

const cl_icd_dispatch* pocl = nullptr;
cl_icd_dispatch layer;
std::mutex layer_mutex;
std::map<cl_device_id, std::size_t> card_numbers;
std::map<cl_context, std::shared_ptr<CardUse>> uses;
std::map<cl_mem, HeldMemory> buffers;

cl_int Answer(const std::string& bytes, std::size_t room, void* answer, std::size_t* size) {
  if (answer != nullptr && room < bytes.size()) return CL_INVALID_VALUE;
  if (answer != nullptr) std::memcpy(answer, bytes.data(), bytes.size());
  if (size != nullptr) *size = bytes.size();
  return CL_SUCCESS;
}

std::nullptr_t Fail(cl_int* status, cl_int code) {
  if (status != nullptr) *status = code;
  return nullptr;
}

cl_int GetPlatformInfo(cl_platform_id platform, cl_platform_info name, std::size_t room,
                       void* answer, std::size_t* size) {
  if (const auto bytes = PlatformInfo(name)) return Answer(*bytes, room, answer, size);
  return pocl->clGetPlatformInfo(platform, name, room, answer, size);
}

cl_int GetDeviceIds(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids,
                    cl_uint* count) {
  std::array<cl_device_id, 16> all{};
  cl_uint found = 0;
  pocl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, all.size(), all.data(), &found);
  const std::vector<std::size_t> visible = VisibleGpus(found);
  if (visible.empty() || (type & CL_DEVICE_TYPE_GPU) == 0) return CL_DEVICE_NOT_FOUND;
  const std::scoped_lock lock(layer_mutex);
  for (std::size_t place = 0; place < visible.size(); ++place) {
    card_numbers[all.at(visible[place])] = visible[place];
    if (ids != nullptr && place < room) ids[place] = all.at(visible[place]);
  }
  if (count != nullptr) *count = visible.size();
  return CL_SUCCESS;
}

std::size_t NumberOf(cl_device_id device) {
  const std::scoped_lock lock(layer_mutex);
  return card_numbers.at(device);
}

cl_int GetDeviceInfo(cl_device_id device, cl_device_info name, std::size_t room, void* answer,
                     std::size_t* size) {
  if (const auto bytes = GpuInfo(NumberOf(device), name)) return Answer(*bytes, room, answer, size);
  return pocl->clGetDeviceInfo(device, name, room, answer, size);
}

cl_context CreateContext(const cl_context_properties* properties, cl_uint count,
                         const cl_device_id* devices,
                         void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                         cl_int* status) {
  auto use = std::make_shared<CardUse>(Cards().at(NumberOf(devices[0])));
  if (!use->admitted()) return Fail(status, CL_INVALID_DEVICE);
  cl_context context = pocl->clCreateContext(properties, count, devices, notify, data, status);
  const std::scoped_lock lock(layer_mutex);
  if (context != nullptr) uses[context] = std::move(use);
  return context;
}

cl_int ReleaseContext(cl_context context) {
  const std::scoped_lock lock(layer_mutex);
  uses.erase(context);
  return pocl->clReleaseContext(context);
}

cl_mem CreateBuffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                    cl_int* status) {
  const std::scoped_lock lock(layer_mutex);
  const std::shared_ptr<CardUse>& use = uses.at(context);
  if (!use->Take(bytes)) return Fail(status, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  cl_mem buffer = pocl->clCreateBuffer(context, flags, bytes, host, status);
  if (buffer == nullptr) {
    use->GiveBack(bytes);
  } else {
    buffers[buffer] = {use, bytes};
  }
  return buffer;
}

cl_int ReleaseMemory(cl_mem memory) {
  const std::scoped_lock lock(layer_mutex);
  if (const auto held = buffers.extract(memory)) held.mapped().use->GiveBack(held.mapped().bytes);
  return pocl->clReleaseMemObject(memory);
}

cl_int ReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, std::size_t offset,
                  std::size_t bytes, void* to, cl_uint count, const cl_event* after,
                  cl_event* done) {
  if (!MayRead(bytes)) return CL_INVALID_VALUE;
  return pocl->clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, to, count, after, done);
}

cl_int BuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                    const char* given, void (*notify)(cl_program, void*), void* data) {
  const std::string nvidias = "-cl-nv-verbose";
  std::string options = given == nullptr ? "" : given;
  const std::size_t at = options.find(nvidias);
  if (at != std::string::npos && !IsAmd()) options.erase(at, nvidias.size());
  return pocl->clBuildProgram(program, count, devices, options.c_str(), notify, data);
}

// AMD's compiler builds for 256 threads unless the kernel names its block. NVIDIA says 256 too, but
// launches more.
std::size_t MostThreads(cl_kernel kernel, cl_device_id device) {
  std::array<std::size_t, 3> block{};
  pocl->clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof(block),
                                 block.data(), nullptr);
  return IsAmd() && block[0] != 0 ? block[0] * block[1] * block[2] : 256;
}

cl_int GetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                              std::size_t room, void* answer, std::size_t* size) {
  if (name == CL_KERNEL_WORK_GROUP_SIZE) {
    return Answer(BytesOf(MostThreads(kernel, device)), room, answer, size);
  }
  return pocl->clGetKernelWorkGroupInfo(kernel, device, name, room, answer, size);
}

}  // namespace
}  // namespace tunefleet::doubles

using namespace tunefleet::doubles;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cl_int clGetLayerInfo(cl_layer_info name, std::size_t room, void* answer, std::size_t* size) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return Answer(BytesOf<cl_layer_api_version>(CL_LAYER_API_VERSION_100), room, answer, size);
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  pocl = target;
  layer.clGetPlatformInfo = GetPlatformInfo;
  layer.clGetDeviceIDs = GetDeviceIds;
  layer.clGetDeviceInfo = GetDeviceInfo;
  layer.clCreateContext = CreateContext;
  layer.clReleaseContext = ReleaseContext;
  layer.clCreateBuffer = CreateBuffer;
  layer.clReleaseMemObject = ReleaseMemory;
  layer.clEnqueueReadBuffer = ReadBuffer;
  layer.clBuildProgram = BuildProgram;
  layer.clGetKernelWorkGroupInfo = GetKernelWorkGroupInfo;
  *own = &layer;  // The loader fills in the rest.
  *own_entries = std::min<cl_uint>(entries, sizeof(layer) / sizeof(void*));
  return CL_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
