#include "platform/device/hip/rocm_library.h"

#include <filesystem>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

std::vector<std::string> RocmCandidates(const std::string& name) {
  std::vector<std::string> candidates;
  const auto add_installation = [&](const std::optional<std::string>& root) {
    if (!root) return;
    for (const char* version : {"", ".7", ".6"}) {
      const std::string file = *root + "/lib/" + name + version;
      if (std::error_code failed; std::filesystem::exists(file, failed)) candidates.push_back(file);
    }
  };
  add_installation(GetEnv("ROCM_PATH"));
  add_installation(GetEnv("HIP_PATH"));
  // The bare name may be a distribution's ROCm 5.
  candidates.insert(candidates.end(), {name + ".7", name + ".6"});
  add_installation("/opt/rocm");
  add_installation(GetEnv("CONDA_PREFIX"));
  return candidates;
}

}  // namespace

SharedLibrary LoadRocmLibrary(const std::string& name) {
  if (const auto loaded = SharedLibrary::IfLoaded(name)) return *loaded;
  std::string reason = name + " (of ROCm 6 or later) is not installed";
  for (const std::string& candidate : RocmCandidates(name)) {
    try {
      return SharedLibrary(candidate);
    } catch (const Error& error) {
      if (candidate != name + ".7" && candidate != name + ".6") reason = error.what();
    }
  }
  throw Error(Error::Code::kNotFound, reason);
}

}  // namespace tunefleet
