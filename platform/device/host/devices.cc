#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "platform/device/finder.h"
#include "platform/device/host/compilers.h"
#include "platform/device/limits.h"
#include "platform/device/naming.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::array<std::string_view, 3> kHostLanguages = {"c", "c++", "fortran"};

struct CompilerFamily {
  std::array<std::string_view, 3> programs;  // For kHostLanguages; the first names the family.
  std::string_view version_flag;
};

constexpr std::array<CompilerFamily, 2> kCompilerFamilies = {{
    {{"gcc", "g++", "gfortran"}, "-dumpfullversion"},
    {{"clang", "clang++", ""}, "-dumpversion"},
}};

constexpr int kOldestCompilerMajor = 7;
constexpr int kNewestCompilerMajor = 30;

// One installed version of a family, which PATH may have under several suffixes ("", "-12").
struct Installation {
  const CompilerFamily* family;
  std::filesystem::path real_path;
  std::vector<std::string> suffixes;

  [[nodiscard]] std::vector<std::string> Programs(std::size_t language) const {
    std::vector<std::string> programs;
    if (family->programs.at(language).empty()) return programs;
    for (const std::string& suffix : suffixes) {
      std::string program = std::string(family->programs.at(language)) + suffix;
      if (FindOnPath(program)) programs.push_back(std::move(program));
    }
    return programs;
  }
};

// Empty if `program` is not on PATH.
std::filesystem::path RealPathOf(const std::string& program) {
  const std::optional<std::filesystem::path> path = FindOnPath(program);
  std::error_code failed;
  return path ? std::filesystem::canonical(*path, failed) : std::filesystem::path();
}

void AddInstallation(const CompilerFamily& family, const std::string& suffix,
                     std::vector<Installation>& found) {
  const std::filesystem::path path = RealPathOf(std::string(family.programs[0]) + suffix);
  if (path.empty()) return;
  for (Installation& known : found) {
    // A wrapper such as ccache stands for many compilers under one path.
    if (known.family == &family && known.real_path == path && path.filename() != "ccache") {
      known.suffixes.push_back(suffix);
      return;
    }
  }
  found.push_back({&family, path, {suffix}});
}

std::vector<Installation> FindInstallations() {
  std::vector<Installation> found;
  for (const CompilerFamily& family : kCompilerFamilies) AddInstallation(family, "", found);
  for (const CompilerFamily& family : kCompilerFamilies) {
    for (int major = kNewestCompilerMajor; major >= kOldestCompilerMajor; --major) {
      AddInstallation(family, fmt::format("-{}", major), found);
    }
  }
  return found;
}

Values HostLimits() {
  DeviceLimits limits;
  limits.compute_units = UsableCores();
  limits.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  limits.max_buffer_bytes = limits.memory_bytes;
  limits.l2_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 0L);
  return limits.ToValues();
}

std::string CLibraryVersion() {
  std::array<char, 64> text{};
  confstr(_CS_GNU_LIBC_VERSION, text.data(), text.size());
  return text.data();
}

// Nothing if the compiler does not work.
std::optional<Device> DescribeInstallation(const Installation& installation, int index) {
  const std::string family(installation.family->programs[0]);
  const Captured version = RunAndCapture(
      {.argv = {family + installation.suffixes[0], std::string(installation.family->version_flag)}},
      {.timeout = std::chrono::seconds(60), .separate_errors = true});
  if (!version.ok()) return std::nullopt;

  Device device;
  device.backend = kHostBackend;
  device.vendor = CpuVendor();
  device.index = index;
  device.name = CpuName(UsableCores());
  device.architecture = CpuArchitecture();
  device.toolkit = family + " " + TidyName(version.output);
  device.driver = CLibraryVersion();
  device.uuid = CpuUuid();
  device.limits = HostLimits();
  for (std::size_t language = 0; language < kHostLanguages.size(); ++language) {
    const std::vector<std::string> programs = installation.Programs(language);
    if (!programs.empty()) device.languages.emplace_back(kHostLanguages.at(language));
    device.compilers.insert(device.compilers.end(), programs.begin(), programs.end());
  }
  if (RealPathOf("cc") == installation.real_path) {
    device.compilers.insert(device.compilers.end(), {"cc", "c++"});
  }
  return device;
}

// The CPU once for each compiler on PATH: gcc first, then clang, then other versions of them.
std::vector<Device> FindHostDevices() {
  std::vector<Device> devices;
  int index = 0;
  for (const Installation& installation : FindInstallations()) {
    std::optional<Device> device = DescribeInstallation(installation, index++);
    if (device && std::ranges::count(devices, device->toolkit, &Device::toolkit) == 0) {
      devices.push_back(std::move(*device));
    }
  }
  if (devices.empty()) throw Error(Error::Code::kNotFound, "no working gcc or clang is on PATH");
  return devices;
}

Device FindHostDevice(int index) {
  const std::vector<Installation> installations = FindInstallations();
  if (index >= 0 && index < std::ssize(installations)) {
    if (auto device = DescribeInstallation(installations[index], index)) return std::move(*device);
  }
  throw Error(Error::Code::kNotFound, fmt::format("there is no host compiler number {}", index));
}

}  // namespace

DeviceFinder HostFinder() {
  return {.find = FindHostDevices,
          .remedy = "install gcc, with g++ for C++ and gfortran for Fortran",
          // Each compiler takes longer to start than a lookup takes.
          .find_for_lookups = [] { return std::vector{FindHostDevice(0)}; },
          .find_one = FindHostDevice};
}

std::string HostCompilerProgram(const Device& device, std::string_view language) {
  const std::vector<Installation> installations = FindInstallations();
  const auto* const known = std::ranges::find(kHostLanguages, language);
  if (known != kHostLanguages.end() && device.index >= 0 &&
      device.index < std::ssize(installations)) {
    const auto programs = installations[device.index].Programs(known - kHostLanguages.begin());
    if (!programs.empty()) return programs[0];
  }
  throw Error(Error::Code::kNotFound,
              fmt::format("{} has no compiler for {} on PATH", device.toolkit, language));
}

}  // namespace tunefleet
