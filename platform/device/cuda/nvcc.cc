#include "platform/device/cuda/nvcc.h"

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <set>
#include <sstream>

#include "core/base/error.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

// Empty if it fails.
std::string AskNvcc(const Nvcc& nvcc, const std::vector<std::string>& arguments) try {
  const Captured run = RunAndCapture(
      nvcc.Command(arguments), {.timeout = std::chrono::seconds(60), .separate_errors = true});
  return run.ok() ? run.output : "";
} catch (const Error&) {
  return {};
}

std::optional<Nvcc> DescribeNvcc(const std::string& program) {
  Nvcc nvcc{.program = program};
  const std::string about = AskNvcc(nvcc, {"--version"});
  constexpr std::string_view kBeforeVersion = ", release ";
  const std::size_t at = about.find(kBeforeVersion);
  if (at == std::string::npos) return std::nullopt;
  std::istringstream version(about.substr(at + kBeforeVersion.size()));
  int minor = 0;
  (version >> nvcc.major).ignore() >> minor;
  nvcc.toolkit = fmt::format("nvcc {}.{}", nvcc.major, minor);

  std::istringstream names(AskNvcc(nvcc, {"--list-gpu-code"}));
  for (std::int64_t number = 0; names.ignore(about.size(), '_') >> number;) {
    nvcc.architectures.push_back(number);
  }
  const bool has_host_compiler = !AskNvcc(nvcc, {"-E", "-x", "c++", "/dev/null"}).empty();
  return has_host_compiler ? std::optional(nvcc) : std::nullopt;
}

std::vector<Nvcc> SearchForNvccs() {
  std::vector<std::string> places;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto root = GetEnv(variable)) places.push_back(*root + "/bin/nvcc");
  }
  places.insert(places.end(), {"nvcc", "/usr/local/cuda/bin/nvcc"});
  std::vector<Nvcc> found;
  std::set<std::filesystem::path> tried;
  for (const std::string& place : places) {
    const std::optional<std::filesystem::path> path = FindOnPath(place);
    std::error_code failed;
    if (!path || !tried.insert(std::filesystem::canonical(*path, failed)).second) continue;
    if (auto nvcc = DescribeNvcc(std::filesystem::absolute(*path))) found.push_back(*nvcc);
  }
  return found;
}

}  // namespace

ProcessOptions Nvcc::Command(const std::vector<std::string>& arguments) const {
  // It has its tools load libraries from the working folder, which must be nobody else's to fill.
  ProcessOptions command{.argv = {program}, .environment = {{"LC_ALL", "C"}}, .working_dir = "/"};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  // They would change the code, and no key of a trial knows of them.
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "PTXAS_FLAGS", "CUDAFE_FLAGS"}) {
    command.environment[name] = "";
  }
  return command;
}

const std::vector<Nvcc>& FindNvccs() {
  static const auto& found = *new std::vector(SearchForNvccs());
  return found;
}

}  // namespace tunefleet
