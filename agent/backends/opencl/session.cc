#include "agent/backends/opencl/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "agent/backends/checks.h"
#include "agent/pocl/pocl.h"
#include "core/base/mutex.h"

namespace tunefleet::agent {

OpenClSession::OpenClSession(Device device, const ContextOptions& options)
    : device_(std::move(device)), options_(options) {
  const std::vector<cl_device_id> ids = OpenClDeviceIds();
  if (device_.index < 0 || device_.index >= std::ssize(ids)) {
    throw MachineFailure(fmt::format("there is no OpenCL device {}", device_.index));
  }
  id_ = ids[device_.index];
  // A process's sessions share one, as in CUDA: a card in exclusive mode admits no second.
  static Mutex mutex;
  static std::map<cl_device_id, decltype(context_)::weak_type> open_contexts GUARDED_BY(mutex);
  const MutexLock lock(mutex);
  context_ = open_contexts[id_].lock();
  if (context_) return;
  auto* const platform = OpenClNumber<cl_platform_id>(OpenCl().clGetDeviceInfo, id_,
                                                      cl_device_info{CL_DEVICE_PLATFORM});
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  cl_int status = CL_SUCCESS;
  OpenClOwned<cl_context> made(
      OpenCl().clCreateContext(properties.data(), 1, &id_, nullptr, nullptr, &status));
  // NVIDIA's answer in exclusive-process mode, and the standard's.
  if (status == CL_INVALID_DEVICE || status == CL_DEVICE_NOT_AVAILABLE) {
    throw NoRoom(DeviceError::Kind::kMachine,
                 "creating a context failed with " + OpenClErrorName(status));
  }
  Check(status, "creating a context");
  context_ = std::move(made);
  open_contexts[id_] = context_;
}

cl_command_queue OpenClSession::queue() {
  if (!queue_) {
    cl_int status = CL_SUCCESS;
    queue_.reset(OpenCl().clCreateCommandQueue(context(), id_, CL_QUEUE_PROFILING_ENABLE, &status));
    Check(status, "creating a queue");
  }
  return queue_.get();
}

void OpenClSession::Check(cl_int status, std::string_view doing) const {
  if (!fault_.empty()) throw DeviceError(DeviceError::Kind::kPoisoned, fault_);
  if (status == CL_SUCCESS) return;
  const std::string message = fmt::format("{} failed with {}", doing, OpenClErrorName(status));
  if (MayLackMemory(status)) throw NoRoom(DeviceError::Kind::kMachine, message);
  throw MachineFailure(message);
}

void OpenClSession::CheckQueued(cl_int status, std::string_view doing) {
  Check(status, doing);
  if (synchronize()) Check(OpenCl().clFinish(queue()), doing);
}

void OpenClSession::Poison(cl_int status) {
  fault_ = fmt::format("the kernel failed on the device with {}, as after an illegal access",
                       OpenClErrorName(status));
  throw DeviceError(DeviceError::Kind::kPoisoned, fault_);
}

OpenClSession::Build OpenClSession::BuildSource(const std::string& source,
                                                const std::string& options) const {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  OpenClOwned<cl_program> program(
      OpenCl().clCreateProgramWithSource(context(), 1, &text, nullptr, &status));
  Check(status, "creating a program");
  return Finish(std::move(program), options);
}

OpenClSession::Build OpenClSession::BuildBinary(const std::string& binary,
                                                const std::string& options) const {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  OpenClOwned<cl_program> program(
      OpenCl().clCreateProgramWithBinary(context(), 1, &id_, &size, &bytes, nullptr, &status));
  Check(status, "loading a program");
  return Finish(std::move(program), options);
}

OpenClSession::Build OpenClSession::Finish(OpenClOwned<cl_program> program,
                                           const std::string& options) const {
  const cl_int status =
      OpenCl().clBuildProgram(program.get(), 1, &id_, options.c_str(), nullptr, nullptr);
  std::string log = OpenClText(OpenCl().clGetProgramBuildInfo, program.get(), id_,
                               cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  return {std::move(program), status, WithoutPoclSpellings(std::move(log))};
}

}  // namespace tunefleet::agent
