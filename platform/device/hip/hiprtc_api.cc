#include "platform/device/hip/hiprtc_api.h"

#include <optional>

#include "platform/device/hip/rocm_library.h"

namespace tunefleet {
namespace {

// hiprtcVersion answers 9.0 in every release of ROCm 6. The file is "libhiprtc.so.6.3.60303".
std::string HiprtcToolkit(const std::string& file) {
  constexpr std::string_view kStem = "libhiprtc.so.";
  if (!file.starts_with(kStem)) return "hiprtc";
  const std::string version = file.substr(kStem.size());
  return "hiprtc " + version.substr(0, version.find('.', version.find('.') + 1));
}

}  // namespace

bool HiprtcApi::MayCompileFor(std::string_view architecture) const {
  // For its first program, hiprtc loads the library that does the compiling.
  HiprtcHandle program = nullptr;
  if (create(&program, "\n", "empty.hip", 0, nullptr, nullptr) == kHiprtcSuccess) destroy(&program);
  const std::optional<SharedLibrary> comgr = SharedLibrary::IfLoaded("libamd_comgr.so");
  if (!comgr) return true;

  int (*get_name)(std::size_t, const char**) = nullptr;  // It fails past the last.
  comgr->Bind(get_name, "amd_comgr_get_isa_name");
  const char* name = nullptr;
  for (std::size_t i = 0; get_name(i, &name) == 0; ++i) {
    if (name == "amdgcn-amd-amdhsa--" + std::string(architecture)) return true;
  }
  return false;
}

const HiprtcApi& Hiprtc() {
  // Never destroyed, since the library may be in use while its program exits.
  static const HiprtcApi& loaded = *new HiprtcApi([] {
    const SharedLibrary library = LoadRocmLibrary("libhiprtc.so");
    HiprtcApi api;
#define TUNEFLEET_BIND_HIPRTC(name, hiprtc, ...) library.Bind(api.name, #hiprtc);
    TUNEFLEET_HIPRTC_FUNCTIONS(TUNEFLEET_BIND_HIPRTC)
    const std::filesystem::path file = library.Path();
    api.toolkit = HiprtcToolkit(file.filename());
    const std::filesystem::path headers = file.parent_path().parent_path() / "include";
    if (std::error_code failed; std::filesystem::exists(headers / "hip", failed)) {
      api.include_dir = headers;
    }
    return api;
  }());
  return loaded;
}

}  // namespace tunefleet
