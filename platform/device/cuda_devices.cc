#include "platform/device/cuda_devices.h"

// With cuda.h at hand, cuda/devices.cc defines these functions.
#ifndef TUNEFLEET_WITH_CUDA

#include "core/base/error.h"

namespace tunefleet {
namespace {

Error BuiltWithoutCuda() {
  return {Error::Code::kNotFound,
          "Tunefleet was built without the CUDA toolkit's headers; build it again with them"};
}

}  // namespace

std::vector<Device> FindCudaDevices() { throw BuiltWithoutCuda(); }

std::vector<Device> FindCudaCards() { throw BuiltWithoutCuda(); }

Device CudaDeviceForArchitecture(std::string_view /*architecture*/) { throw BuiltWithoutCuda(); }

}  // namespace tunefleet

#endif
