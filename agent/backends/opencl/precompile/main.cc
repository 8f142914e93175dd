// Has PoCL compile a kernel for one shape of block, into its cache. PoCL does that only for a
// launch, so this launches the kernel, and exits as soon as the launch is reported as running: the
// code is then in the cache, and none of it has run. It is a program of its own since there is no
// way back from there. The compile process starts it; users have no need to.

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "platform/device/opencl_api.h"
#include "platform/system/file.h"

namespace tunefleet {
namespace {

constexpr int kArgumentCount = 10;

// No value is ever read, so each argument gets the first that it accepts.
void SetAnyArguments(cl_context context, cl_kernel kernel) {
  const OpenClApi& cl = OpenCl();
  const cl_image_format format = {CL_R, CL_FLOAT};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE1D;
  shape.image_width = 1;
  const std::array<std::byte, 128> zeros{};

  const auto count = OpenClNumber<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  for (cl_uint i = 0; i < count; ++i) {
    if (OpenClText(cl.clGetKernelArgInfo, kernel, i, CL_KERNEL_ARG_TYPE_NAME)
            .starts_with("image")) {
      cl_mem image = cl.clCreateImage(context, 0, &format, &shape, nullptr, nullptr);
      cl.clSetKernelArg(kernel, i, sizeof(cl_mem), static_cast<const void*>(&image));
      continue;
    }
    // Pointers to global and to local memory both take null.
    if (cl.clSetKernelArg(kernel, i, sizeof(cl_mem), nullptr) == CL_SUCCESS) continue;
    for (std::size_t bytes = 1; bytes <= zeros.size(); bytes *= 2) {
      if (cl.clSetKernelArg(kernel, i, bytes, zeros.data()) == CL_SUCCESS) break;
    }
  }
}

// Returns only if the launch cannot be had.
void Precompile(const std::vector<std::string>& arguments) {
  const OpenClApi& cl = OpenCl();
  cl_device_id device = OpenClDeviceIds().at(std::stoul(arguments[0]));
  const std::string source = ReadFile(arguments[1]);
  std::array<std::size_t, 3> global{};
  std::array<std::size_t, 3> local{};
  for (std::size_t i = 0; i < global.size(); ++i) {
    local[i] = std::stoull(arguments[7 + i]);
    global[i] = std::stoull(arguments[4 + i]) * local[i];
  }

  // A call that fails gives null, which makes the following ones fail too.
  cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, nullptr);
  const char* text = source.c_str();
  cl_program program = cl.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  cl.clBuildProgram(program, 1, &device, arguments[2].c_str(), nullptr, nullptr);
  cl_kernel kernel = cl.clCreateKernel(program, arguments[3].c_str(), nullptr);
  SetAnyArguments(context, kernel);

  cl_event gate = cl.clCreateUserEvent(context, nullptr);
  cl_event launch = nullptr;
  const auto leave = [](cl_event, cl_int, void*) { std::_Exit(EXIT_SUCCESS); };
  if (cl.clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(), local.data(),
                                1, &gate, &launch) == CL_SUCCESS &&
      cl.clSetEventCallback(launch, CL_RUNNING, leave, nullptr) == CL_SUCCESS) {
    cl.clSetUserEventStatus(gate, CL_COMPLETE);
    cl.clFinish(queue);
  }
}

}  // namespace
}  // namespace tunefleet

int main(int argc, char** argv) {
  if (argc != 1 + tunefleet::kArgumentCount) {
    fmt::print(stderr,
               "tunefleet-precompile is started by tunefleet-worker, to fill PoCL's cache\n"
               "usage: tunefleet-precompile DEVICE SOURCE OPTIONS ENTRY GX GY GZ BX BY BZ\n");
    return 2;
  }
  try {
    tunefleet::Precompile({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  std::_Exit(EXIT_FAILURE);  // PoCL's exit handlers would wait for a launch that is still queued.
}
