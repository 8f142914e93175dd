#include "platform/device/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "device_table.inc"
#include "platform/device/finder.h"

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

std::vector<Device> FindWith(const DeviceFinder& finder, const DeviceFilter& filter) {
  const std::string& language = filter.language;
  const bool for_lookups = filter.for_lookups && finder.find_for_lookups != nullptr;
  std::vector<Device> devices = for_lookups ? finder.find_for_lookups() : finder.find();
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
    if (!filter.language.empty() && LanguageNamed(filter.language).backend != backend) continue;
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
  const DeviceFinder finder = FinderOf(LanguageNamed(language).backend);
  if (finder.for_architecture != nullptr) return finder.for_architecture(architecture, compiler);
  throw Error(Error::Code::kNotFound,
              fmt::format("this build of Tunefleet compiles no {} without a device", language));
}

bool CanCompile(const Device& device, std::string_view language, std::string_view compiler) {
  if (std::ranges::count(device.languages, language) == 0) return false;
  if (!device.is_host()) return compiler == OtherCompilerOf(device.toolkit);
  return compiler.empty() || std::ranges::count(device.compilers, compiler) > 0;
}

}  // namespace tunefleet
