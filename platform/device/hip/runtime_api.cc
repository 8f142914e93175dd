#include "platform/device/hip/runtime_api.h"

#include <fmt/core.h>

#include "platform/device/hip/rocm_library.h"

namespace tunefleet {
namespace {

std::string DescribeHipResult(GpuResult result) {
  return fmt::format("{} ({})", HipRuntime().error_name(result), HipRuntime().error_text(result));
}

}  // namespace

const HipRuntimeApi& HipRuntime() {
  static const HipRuntimeApi kApi = [] {
    const SharedLibrary library = LoadRocmLibrary("libamdhip64.so");
    HipRuntimeApi api;
#define TUNEFLEET_BIND_HIP(name, hip) library.Bind(api.name, #hip);
#define TUNEFLEET_BIND_AS_HIP(name, cuda, hip, ...) library.Bind(api.name, #hip);
    TUNEFLEET_HIP_FUNCTIONS(TUNEFLEET_BIND_HIP)
    TUNEFLEET_MODULE_FUNCTIONS(TUNEFLEET_BIND_AS_HIP)
    api.describe = DescribeHipResult;
    return api;
  }();
  return kApi;
}

}  // namespace tunefleet
