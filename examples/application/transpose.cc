// An OpenCL program that asks Tunefleet for its kernel's config: transpose [N]
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <tunefleet/client.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "transpose_hash.h"
#include "transpose_source.h"

namespace {

cl_int status = CL_SUCCESS;

void Check(cl_int code, const std::string& action) {
  if (code != CL_SUCCESS) throw std::runtime_error(action + " failed: " + std::to_string(code));
}

// For what a clCreate function returns, after it has set `status`.
template <typename T>
auto Own(T* object, cl_int (*release)(T*), const char* what) {
  Check(status, std::string("creating the ") + what);
  return std::unique_ptr<T, cl_int (*)(T*)>(object, release);
}

cl_device_id FirstDevice() {
  std::array<cl_platform_id, 16> platforms{};
  Check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr), "finding a platform");
  for (const cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_GPU}, {CL_DEVICE_TYPE_ALL}}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id device = nullptr;
      if (platform == nullptr) break;
      if (clGetDeviceIDs(platform, type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  throw std::runtime_error("there is no OpenCL device");
}

std::vector<float> Transpose(std::vector<float> matrix, int n, cl_device_id device,
                             const tunefleet::Answer& best) {
  const auto context = Own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status),
                           clReleaseContext, "context");
  const auto queue =
      Own(clCreateCommandQueue(context.get(), device, 0, &status), clReleaseCommandQueue, "queue");

  const std::string source = best.Apply(kTransposeSource);
  const char* text = source.c_str();
  const auto program = Own(clCreateProgramWithSource(context.get(), 1, &text, nullptr, &status),
                           clReleaseProgram, "program");
  Check(clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr), "compiling");
  const auto kernel =
      Own(clCreateKernel(program.get(), "transpose", &status), clReleaseKernel, "kernel");

  const std::size_t bytes = matrix.size() * sizeof(float);
  const auto out = Own(clCreateBuffer(context.get(), CL_MEM_WRITE_ONLY, bytes, nullptr, &status),
                       clReleaseMemObject, "output");
  const auto in =
      Own(clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, bytes, matrix.data(), &status),
          clReleaseMemObject, "input");
  const std::array<cl_mem, 2> buffers = {out.get(), in.get()};
  for (cl_uint i = 0; i < buffers.size(); ++i) {
    Check(clSetKernelArg(kernel.get(), i, sizeof(cl_mem), &buffers[i]), "passing a buffer");
  }
  Check(clSetKernelArg(kernel.get(), 2, sizeof(n), &n), "passing n");

  // A best comes with its launch for this n. The default config is the program's own to launch.
  const std::size_t size = n;
  const tunefleet::Launch launch =
      best.launches.empty()
          ? tunefleet::Launch{.block = {16, 1, 1}, .threads = {(size + 15) / 16 * 16, size, 1}}
          : best.launches[0];
  Check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 2, nullptr, launch.threads.data(),
                               launch.block.data(), 0, nullptr, nullptr),
        "launching");
  Check(clEnqueueReadBuffer(queue.get(), out.get(), CL_TRUE, 0, bytes, matrix.data(), 0, nullptr,
                            nullptr),
        "reading the result");
  return matrix;
}

}  // namespace

int main(int argc, char** argv) try {
  const int n = argc > 1 ? std::atoi(argv[1]) : 256;
  if (n < 1 || n > 4096) throw std::runtime_error("N must be from 1 to 4096");
  cl_device_id device = FirstDevice();

  const auto start = std::chrono::steady_clock::now();
  const tunefleet::Answer best =
      tunefleet::GetBestConfig({.kernel = TRANSPOSE_HASH,
                                .workload = {{"n", n}},
                                .default_config = {{"block", 16}, {"tile", 1}},
                                .opencl_device = device});
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  std::printf("config: %s\nsource: %s\nmatch: %s\nlookup_ms: %.1f\n", ToText(best.config).c_str(),
              ToText(best.source), ToText(best.match), taken.count());
  if (!best.note.empty()) std::printf("note: %s\n", best.note.c_str());

  std::vector<float> matrix(static_cast<std::size_t>(n) * n);
  for (int i = 0; i < n * n; ++i) matrix[i] = static_cast<float>(i);
  const std::vector<float> result = Transpose(matrix, n, device, best);
  for (int i = 0; i < n * n; ++i) {
    if (result[i] != matrix[i % n * n + i / n]) throw std::runtime_error("the result is wrong");
  }
  std::puts("result: right");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "transpose: %s\n", error.what());
  return 1;
}
