#include "agent/compilers/nvrtc/nvrtc_options.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "agent/compilers/search_path.h"
#include "agent/compilers/sm_variant.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr int kFirstNvrtcWithCache = 12090;

// nvcc's flags for what NVRTC does anyway or has no host code for, and for separate compilation,
// whose code would need linking: there is only one unit.
constexpr auto kNvccOnlyFlags = std::to_array<std::string_view>(
    {"-O0", "-O1", "-O2", "-O3", "-g", "-dc", "--device-c", "-expt-relaxed-constexpr",
     "--expt-relaxed-constexpr", "-expt-extended-lambda", "--expt-extended-lambda",
     "-extended-lambda", "--extended-lambda"});
constexpr auto kNvccOnlyOptions = std::to_array<std::string_view>(
    {"-Xcompiler", "--compiler-options", "-rdc", "--relocatable-device-code"});

}  // namespace

std::vector<std::string> NvrtcOptions(const NvrtcApi& nvrtc, const std::string& architecture,
                                      const CompileRequest& request) {
  // Functions without __device__ are taken for the device's, as in headers shared with host code.
  std::vector<std::string> options = {"--ptxas-options=-v", "-default-device"};
  // An unused variable is no news where a config leaves code out, or is one of our constants.
  options.emplace_back("--diag-suppress=177");
  // Its cache would start the driver in every compile process, and holds no report of registers.
  if (nvrtc.version >= kFirstNvrtcWithCache) options.emplace_back("--no-cache");
  if (GetEnv("TUNEFLEET_CUDA_LINEINFO").value_or("0") != "0") options.emplace_back("-lineinfo");
  for (const auto& folder : HeaderSearchPath(request)) options.push_back("-I" + folder.string());

  std::string chosen = architecture;
  for (std::size_t i = 0; i < request.options.size(); ++i) {
    const std::string& option = request.options[i];
    const std::string name = option.substr(0, option.find_first_of("= "));
    const bool is_architecture =
        name.starts_with('-') && IsArchitectureOption(name.substr(name.starts_with("--") ? 2 : 1));
    if (is_architecture || std::ranges::count(kNvccOnlyOptions, name) > 0) {
      const bool value_follows = name == option && i + 1 < request.options.size();
      const std::string& value = request.options[value_follows ? ++i : i];
      if (is_architecture) chosen = WithVariantIn(value, chosen);
    } else if (std::ranges::count(kNvccOnlyFlags, option) == 0) {
      options.push_back(option);
      const bool passes_next_on = option == "-Xptxas" || option == "--ptxas-options";
      if (passes_next_on && i + 1 < request.options.size()) options.push_back(request.options[++i]);
    }
  }
  // After the job's folders, so that its own copy of CUB is found first.
  for (const auto& folder : nvrtc.include_dirs) options.push_back("-I" + folder.string());
  options.insert(options.begin(), "--gpu-architecture=" + chosen);
  return options;
}

std::vector<std::string> WithoutDialect(const std::vector<std::string>& options) {
  std::vector<std::string> others;
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string name = options[i].substr(0, options[i].find_first_of("= "));
    if (name != "-std" && name != "--std") {
      others.push_back(options[i]);
    } else if (name == options[i]) {
      ++i;  // Its value follows.
    }
  }
  return others;
}

}  // namespace tunefleet::agent
