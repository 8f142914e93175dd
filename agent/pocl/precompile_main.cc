// Has PoCL compile kernels for given shapes of block, into its cache. PoCL does that only for a
// launch, so this launches each kernel, and holds PoCL's thread for good as soon as the launch is
// reported as running: the code is then in the cache, and none of it has run. It is a program of
// its own since there is no way back from there. The compile process starts it; users have no need
// to.
//
// Its input is a socket. A question is a folder, a source, options, an entry, and three sizes each
// of grid and block, all ending in NUL. The answer is one byte, or the end of this process.

#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>

#include "platform/device/opencl_api.h"

namespace tunefleet {
namespace {

using Question = std::array<std::string, 10>;

bool ReadQuestion(Question& question) {
  return std::ranges::all_of(
      question, [](std::string& field) { return std::getline(std::cin, field, '\0').good(); });
}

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

void Leave(cl_event /*launch*/, cl_int /*state*/, void* /*data*/) { std::_Exit(EXIT_SUCCESS); }

void AnswerAndHold(cl_event /*launch*/, cl_int /*state*/, void* /*data*/) {
  if (write(STDIN_FILENO, "x", 1) != 1) std::_Exit(EXIT_FAILURE);
  while (true) pause();
}

// Returns the queue, or null if the launch cannot be had. Nothing can be released afterwards.
cl_command_queue Launch(cl_context context, cl_device_id device, const Question& question,
                        decltype(&Leave) when_running) {
  const OpenClApi& cl = OpenCl();
  if (!question[0].empty() && chdir(question[0].c_str()) != 0) return nullptr;
  std::array<std::size_t, 3> global{};
  std::array<std::size_t, 3> local{};
  for (std::size_t i = 0; i < global.size(); ++i) {
    local[i] = std::stoull(question[7 + i]);
    global[i] = std::stoull(question[4 + i]) * local[i];
  }

  // A call that fails gives null, which makes the following ones fail too.
  cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, nullptr);
  const char* text = question[1].c_str();
  cl_program program = cl.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  cl.clBuildProgram(program, 1, &device, question[2].c_str(), nullptr, nullptr);
  cl_kernel kernel = cl.clCreateKernel(program, question[3].c_str(), nullptr);
  SetAnyArguments(context, kernel);

  cl_event gate = cl.clCreateUserEvent(context, nullptr);
  cl_event launch = nullptr;
  if (cl.clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(), local.data(),
                                1, &gate, &launch) != CL_SUCCESS ||
      cl.clSetEventCallback(launch, CL_RUNNING, when_running, nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  // A launch that fails must not leave the asker waiting.
  cl.clSetEventCallback(launch, CL_COMPLETE, Leave, nullptr);
  cl.clSetUserEventStatus(gate, CL_COMPLETE);
  return queue;
}

void Serve(std::size_t device_index, cl_uint most_launches) {
  const OpenClApi& cl = OpenCl();
  cl_device_id device = OpenClDeviceIds().at(device_index);
  cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const auto threads =
      OpenClNumber<cl_uint>(cl.clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  Question question;
  for (cl_uint left = std::min(most_launches, threads); ReadQuestion(question); --left) {
    cl_command_queue queue = Launch(context, device, question, left > 1 ? AnswerAndHold : Leave);
    if (queue == nullptr) return;
    if (left > 1) continue;
    cl.clFinish(queue);
    return;
  }
}

}  // namespace
}  // namespace tunefleet

int main(int argc, char** argv) {
  if (argc != 3) {
    fmt::print(stderr,
               "tunefleet-precompile is started by tunefleet-worker, to fill PoCL's cache\n"
               "usage: tunefleet-precompile DEVICE LAUNCHES\n");
    return 2;
  }
  std::ios::sync_with_stdio(false);
  mallopt(M_ARENA_MAX, 1);  // Each launch is compiled by another thread.
  try {
    tunefleet::Serve(std::stoul(argv[1]), static_cast<cl_uint>(std::stoul(argv[2])));
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  std::_Exit(EXIT_FAILURE);  // PoCL's exit handlers would wait for the launches.
}
