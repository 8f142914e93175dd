#include "platform/device/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "platform/device/cuda_devices.h"
#include "platform/device/host_devices.h"
#include "platform/device/opencl_devices.h"

namespace tunefleet {
namespace {

struct DeviceFinder {
  std::string_view backend;
  std::vector<Device> (*find)();
  std::string_view remedy;
};

// For one piece of hardware, the earlier backend is preferred.
constexpr std::array<DeviceFinder, 3> kDeviceFinders = {{
    {"cuda", FindCudaDevices,
     "CUDA needs an NVIDIA GPU, its driver (525 or later), and an NVRTC (12 or 13) that the driver "
     "supports: install Tunefleet's wheel with the extra [cuda], or set CUDA_HOME to a toolkit"},
    {"opencl", FindOpenClDevices,
     "install the ICD loader (ocl-icd-libopencl1) and the GPU vendor's OpenCL driver, or "
     "pocl-opencl-icd for the CPU"},
    {"host", FindHostDevices, "install gcc, with g++ for C++ and gfortran for Fortran"},
}};

int PreferenceRank(const Device& device) {
  if (device.kind == DeviceKind::kCpu) return 3;
  if (device.vendor == "nvidia") return 0;
  return device.vendor == "amd" ? 1 : 2;
}

std::vector<Device> FindForLanguage(const DeviceFinder& finder, const std::string& language) {
  std::vector<Device> devices = finder.find();
  if (language.empty()) return devices;
  std::erase_if(devices, [&](const Device& device) { return !CanCompile(device, language); });
  if (devices.empty()) throw Error(Error::Code::kNotFound, "no compiler for " + language);
  return devices;
}

}  // namespace

Discovery DiscoverDevices(const DeviceFilter& filter) {
  Discovery found;
  for (const DeviceFinder& finder : kDeviceFinders) {
    if (!filter.backend.empty() && filter.backend != finder.backend) continue;
    if (!filter.language.empty() && BackendForLanguage(filter.language) != finder.backend) continue;
    try {
      for (Device& device : FindForLanguage(finder, filter.language)) {
        found.devices.push_back(std::move(device));
      }
    } catch (const Error& error) {
      found.missing.push_back(
          {std::string(finder.backend), error.what(), std::string(finder.remedy)});
    }
  }
  std::ranges::stable_sort(found.devices, {}, PreferenceRank);
  return found;
}

Device FindDevice(std::string_view backend, int index) {
  if (backend == "host") return FindHostDevice(index);
  Discovery found = DiscoverDevices({.backend = std::string(backend)});
  for (Device& device : found.devices) {
    if (device.backend == backend && device.index == index) return std::move(device);
  }
  throw Error(Error::Code::kNotFound,
              fmt::format("there is no {} device {}{}", backend, index,
                          found.missing.empty() ? "" : ": " + found.missing[0].reason));
}

std::string_view BackendForLanguage(std::string_view language) {
  if (language == "cuda") return "cuda";
  if (language == "opencl") return "opencl";
  if (language == "c" || language == "c++" || language == "fortran") return "host";
  return {};
}

bool CanCompile(const Device& device, std::string_view language, std::string_view compiler) {
  if (std::ranges::count(device.languages, language) == 0) return false;
  return compiler.empty() || device.backend != "host" ||
         std::ranges::count(device.compilers, compiler) > 0;
}

}  // namespace tunefleet
