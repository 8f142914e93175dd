#include "platform/device/cuda/nvrtc_api.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <optional>

#include "core/base/error.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

bool PathExists(const std::filesystem::path& path) {
  std::error_code failed;
  return std::filesystem::exists(path, failed);
}

// A toolkit that the user names comes before the system's search, and /usr/local after it.
std::vector<std::string> NvrtcCandidates(int major) {
  const std::string name = fmt::format("libnvrtc.so.{}", major);
  std::vector<std::string> candidates;
  const auto add_toolkit = [&](const std::filesystem::path& root) {
    candidates.push_back(root / "lib64" / name);
    candidates.push_back(root / "lib" / name);
  };
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::optional<std::string> root = GetEnv(variable)) add_toolkit(*root);
  }
  candidates.push_back(name);
  add_toolkit("/usr/local/cuda");
  add_toolkit(fmt::format("/usr/local/cuda-{}", major));
  return candidates;
}

std::vector<std::filesystem::path> ToolkitIncludeDirs(const std::filesystem::path& library_dir) {
  // NVIDIA's own layout, then Debian's /usr/lib/x86_64-linux-gnu.
  for (const auto& root : {library_dir.parent_path(), library_dir.parent_path().parent_path()}) {
    const std::filesystem::path include = root / "include";
    if (!PathExists(include / "cuda_fp16.h")) continue;
    // CUDA 13 moved CUB, Thrust and libcu++.
    if (PathExists(include / "cccl")) return {include, include / "cccl"};
    return {include};
  }
  return {};
}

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
  api.include_dirs = ToolkitIncludeDirs(folder);
  // NVRTC asks for its other half by name alone, which fails outside the system's search path
  // unless it is loaded already.
  dlopen((folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_LAZY);
  return api;
}

}  // namespace

const NvrtcApi* FindNvrtc(int major) {
  static std::mutex mutex;
  static std::map<int, NvrtcApi> loaded;
  const std::scoped_lock lock(mutex);
  if (const auto known = loaded.find(major); known != loaded.end()) return &known->second;
  for (const std::string& candidate : NvrtcCandidates(major)) {
    try {
      return &loaded.emplace(major, LoadNvrtc(candidate)).first->second;
    } catch (const Error&) {
      continue;
    }
  }
  return nullptr;
}

}  // namespace tunefleet
