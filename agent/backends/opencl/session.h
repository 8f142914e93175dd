#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "agent/backends/backend.h"
#include "platform/device/opencl_api.h"

namespace tunefleet::agent {

struct OpenClRelease {
  void operator()(cl_context handle) const { OpenCl().clReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { OpenCl().clReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { OpenCl().clReleaseMemObject(handle); }
  void operator()(cl_program handle) const { OpenCl().clReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { OpenCl().clReleaseKernel(handle); }
  void operator()(cl_event handle) const { OpenCl().clReleaseEvent(handle); }
};

template <typename Handle>
using OpenClOwned = std::unique_ptr<std::remove_pointer_t<Handle>, OpenClRelease>;

// Whether a call that gave `status` may have lacked device memory.
[[nodiscard]] inline bool MayLackMemory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES;
}

// A context on one device, with its in-order queue.
class OpenClSession {
 public:
  OpenClSession(Device device, const ContextOptions& options);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] cl_device_id id() const { return id_; }
  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] cl_command_queue queue();  // Made on first use: a compiler needs none.
  [[nodiscard]] bool synchronize() const { return options_.synchronize; }

  // For calls that no config can make fail, unless by having faulted before.
  void Check(cl_int status, std::string_view doing) const;

  // Check for a call that queued a command, which is waited for if the options say so.
  void CheckQueued(cl_int status, std::string_view doing);

  // Reports that a kernel failed while it ran. Every later Check repeats it.
  [[noreturn]] void Poison(cl_int status);

  struct Build {
    OpenClOwned<cl_program> program;
    cl_int status = CL_SUCCESS;
    std::string log;
  };
  [[nodiscard]] Build BuildSource(const std::string& source, const std::string& options) const;
  // With the options of the first build: NVIDIA's binaries are PTX, and are assembled only now.
  [[nodiscard]] Build BuildBinary(const std::string& binary, const std::string& options) const;

 private:
  [[nodiscard]] Build Finish(OpenClOwned<cl_program> program, const std::string& options) const;

  Device device_;
  ContextOptions options_;
  cl_device_id id_ = nullptr;
  std::shared_ptr<std::remove_pointer_t<cl_context>> context_;
  OpenClOwned<cl_command_queue> queue_;
  std::string fault_;
};

}  // namespace tunefleet::agent
