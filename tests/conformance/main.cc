// tunefleet-conformance [BACKEND[:INDEX]] [GoogleTest's flags]
//
// Holds every device of this machine, those of one backend, or one of them, to what
// agent/backends/backend.h promises. With --nvidia-uuids it only lists the cards and MIG instances.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "agent/backends/sensors.h"
#include "platform/system/temp_dir.h"
#include "tests/conformance/subject.h"

namespace tunefleet::agent {
namespace {

Discovery conformance_devices;

}  // namespace

std::vector<Subject> SubjectsOf(bool (*fits)(const Language&)) {
  std::vector<Subject> subjects;
  for (const Device& device : conformance_devices.devices) {
    for (const std::string& language : device.languages) {
      const Language& traits = LanguageNamed(language);
      if (!traits.portable_macros.empty() && fits(traits)) subjects.push_back({device, language});
    }
  }
  return subjects;
}

std::string SubjectName(const testing::TestParamInfo<Subject>& subject) {
  const auto& [device, language] = subject.param;
  return fmt::format("{}_{}", language == "c++" ? "cxx" : language, device.index);
}

std::string SubjectTest::Portable(const std::string& source) {
  return std::string(LanguageNamed(GetParam().language).portable_macros) + "#line 1\n" + source;
}

}  // namespace tunefleet::agent

int main(int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "--nvidia-uuids") {
    for (const std::string& uuid : tunefleet::agent::NvidiaUuids()) fmt::print("{},", uuid);
    return 0;
  }
  tunefleet::DeviceFilter filter;
  std::string only;       // "cuda:1".
  bool is_child = false;  // Of a death test.
  for (const std::string word : std::span(argv + 1, argv + argc)) {
    if (!word.starts_with('-')) {
      filter.backend = word.substr(0, word.find(':'));
      if (word != filter.backend) only = word;
    }
    is_child |= word.starts_with("--gtest_internal_run_death_test");
  }
  // A death test's child, which never cleans up, inherits the folder.
  std::optional<tunefleet::TempDir> cache;
  if (std::getenv("POCL_CACHE_DIR") == nullptr) {
    setenv("POCL_CACHE_DIR", cache.emplace("tunefleet-conformance").path().c_str(), 1);
  }

  tunefleet::Discovery& found = tunefleet::agent::conformance_devices;
  found = tunefleet::DiscoverDevices(filter);
  std::erase_if(found.devices, [&](const tunefleet::Device& device) {
    // Its card is tested with the default compiler, which is many times quicker.
    if (!tunefleet::OtherCompilerOf(device.toolkit).empty()) return true;
    if (!only.empty()) return only != fmt::format("{}:{}", device.backend, device.index);
    return device.backend == "host" && device.index > 1;  // Further versions of the same.
  });
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // No driver survives a fork.
  testing::InitGoogleMock(&argc, argv);
  if (!is_child) {
    for (const tunefleet::Device& device : found.devices) {
      fmt::print("{} {}: {}, {}, driver {}\n", device.backend, device.index, device.name,
                 device.toolkit, device.driver);
    }
    for (const auto& missing : found.missing) {
      fmt::print("{} is not tested: {}\n", missing.backend, missing.reason);
    }
  }
  if (found.devices.empty()) {
    fmt::print(stderr, "there is no device to test\nusage: {} [BACKEND[:INDEX]]\n", argv[0]);
    return 1;
  }
  return RUN_ALL_TESTS();
}
