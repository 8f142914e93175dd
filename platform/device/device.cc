#include "platform/device/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "device_table.inc"
#include "platform/device/finder.h"
#include "platform/device/triton.h"

namespace tunefleet {

#define TUNEFLEET_DECLARE(backend, function) DeviceFinder function();
TUNEFLEET_TABLE(TUNEFLEET_DECLARE)

namespace {

std::vector<Device> FindWithoutBackend() {
  throw Error(Error::Code::kNotFound, "Tunefleet was built without the headers of its toolkit");
}

DeviceFinder FinderOf(std::string_view backend) {
#define TUNEFLEET_CHOOSE(name, function) \
  if (backend == (name)) return function();
  TUNEFLEET_TABLE(TUNEFLEET_CHOOSE)
  return {.find = FindWithoutBackend, .remedy = "install them, and build it again"};
}

int PreferenceRank(const Device& device) {
  if (device.kind == DeviceKind::kCpu) return 3;
  if (device.vendor == "nvidia") return 0;
  return device.vendor == "amd" ? 1 : 2;
}

constexpr char kTritonLanguage[] = "triton";

bool RunsOn(std::string_view language, std::string_view backend) {
  const Language& traits = LanguageNamed(language);
  return traits.backend == backend || std::ranges::count(traits.other_backends, backend) > 0;
}

Device WithTriton(Device card, const Triton& triton) {
  card.toolkit = triton.toolkit;
  card.languages = {kTritonLanguage};
  return card;
}

// Each card once more for each version.
void AddTritons(std::vector<Device>& devices) {
  for (const Device& card : std::vector(devices)) {
    if (!RunsOn(kTritonLanguage, card.backend) || !OtherCompilerOf(card.toolkit).empty()) continue;
    for (const Triton& triton : FindTritons()) devices.push_back(WithTriton(card, triton));
  }
}

Device TritonForArchitecture(std::string_view architecture) {
  const DeviceFinder finder = FinderOf(architecture.starts_with("gfx") ? "hip" : "cuda");
  if (finder.for_architecture == nullptr) {
    throw Error(Error::Code::kNotFound,
                fmt::format("this build of Tunefleet has no backend for {}", architecture));
  }
  const Device card = finder.for_architecture(architecture, kTritonLanguage);
  if (!FindTritons().empty()) return WithTriton(card, FindTritons().front());
  throw Error(Error::Code::kNotFound,
              "no Python with Triton 3.4 or later was found: run `pip install triton`, or set "
              "TUNEFLEET_PYTHON to a Python that has it");
}

std::vector<Device> FindWith(const DeviceFinder& finder, const DeviceFilter& filter) {
  const std::string& language = filter.language;
  const bool for_lookups = filter.for_lookups && finder.find_for_lookups != nullptr;
  std::vector<Device> devices = for_lookups ? finder.find_for_lookups() : finder.find();
  if (!filter.for_lookups && (language.empty() || language == kTritonLanguage)) AddTritons(devices);
  if (language.empty()) return devices;
  std::erase_if(devices, [&](const Device& device) {
    return std::ranges::count(device.languages, language) == 0;
  });
  if (devices.empty()) throw Error(Error::Code::kNotFound, "no compiler for " + language);
  return devices;
}

}  // namespace

Discovery DiscoverDevices(const DeviceFilter& filter) {
  Discovery found;
  for (const std::string& backend : BackendNames()) {
    if (!filter.backend.empty() && filter.backend != backend) continue;
    if (!filter.language.empty() && !RunsOn(filter.language, backend)) continue;
    const DeviceFinder finder = FinderOf(backend);
    try {
      for (Device& device : FindWith(finder, filter)) {
        found.devices.push_back(std::move(device));
      }
    } catch (const Error& error) {
      found.missing.push_back({backend, error.what(), std::string(finder.remedy)});
    }
  }
  std::ranges::stable_sort(found.devices, {}, PreferenceRank);
  return found;
}

Device FindDevice(std::string_view backend, int index) {
  if (const auto find_one = FinderOf(backend).find_one) return find_one(index);
  Discovery found = DiscoverDevices({.backend = std::string(backend)});
  for (Device& device : found.devices) {
    if (device.backend == backend && device.index == index) return std::move(device);
  }
  throw Error(Error::Code::kNotFound,
              fmt::format("there is no {} device {}{}", backend, index,
                          found.missing.empty() ? "" : ": " + found.missing[0].reason));
}

Device DeviceForArchitecture(std::string_view language, std::string_view architecture,
                             std::string_view compiler) {
  if (language == kTritonLanguage) return TritonForArchitecture(architecture);
  const DeviceFinder finder = FinderOf(LanguageNamed(language).backend);
  if (finder.for_architecture != nullptr) return finder.for_architecture(architecture, compiler);
  throw Error(Error::Code::kNotFound,
              fmt::format("this build of Tunefleet compiles no {} without a device", language));
}

bool CanCompile(const Device& device, std::string_view language, std::string_view compiler) {
  if (std::ranges::count(device.languages, language) == 0) return false;
  if (LanguageNamed(language).is_jit) return true;
  if (!device.is_host()) return compiler == OtherCompilerOf(device.toolkit);
  return compiler.empty() || std::ranges::count(device.compilers, compiler) > 0;
}

}  // namespace tunefleet
