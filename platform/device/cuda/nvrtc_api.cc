#include "platform/device/cuda/nvrtc_api.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>

#include "core/base/error.h"
#include "core/base/mutex.h"
#include "platform/device/nvrtc_places.h"

namespace tunefleet {
namespace {

NvrtcApi LoadNvrtc(const std::string& name) {
  const SharedLibrary library(name);
  NvrtcApi api;
  TUNEFLEET_NVRTC_FUNCTIONS(TUNEFLEET_BIND_FUNCTION)
  int major = 0;
  int minor = 0;
  int count = 0;
  if (api.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
      api.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS) {
    throw Error(Error::Code::kNotFound, name + " does not work");
  }
  api.version = 1000 * major + 10 * minor;
  api.toolkit = fmt::format("nvrtc {}.{}", major, minor);
  api.architectures.resize(count);
  api.nvrtcGetSupportedArchs(api.architectures.data());

  const std::filesystem::path folder = library.Path().parent_path();
  api.include_dirs = NvrtcIncludeDirs(folder);
  // NVRTC asks for its other half by name alone, which fails outside the system's search path
  // unless it is loaded already.
  dlopen((folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_LAZY);
  return api;
}

}  // namespace

const NvrtcApi* FindNvrtc(int major) {
  static struct {
    Mutex mutex;
    std::map<int, NvrtcApi> by_major GUARDED_BY(mutex);
  } loaded;
  const MutexLock lock(loaded.mutex);
  if (loaded.by_major.contains(major)) return &loaded.by_major.at(major);
  for (const std::string& candidate : NvrtcCandidates(major)) {
    try {
      return &loaded.by_major.emplace(major, LoadNvrtc(candidate)).first->second;
    } catch (const Error&) {
      continue;
    }
  }
  return nullptr;
}

}  // namespace tunefleet
