#include "client/selftest/survey.h"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <sstream>

#include "client/discovery/discovery.h"
#include "core/base/error.h"
#include "core/base/pattern.h"
#include "core/language/language.h"
#include "platform/device/naming.h"
#include "platform/system/capture.h"
#include "platform/system/host.h"
#include "platform/system/postgres_installation.h"

namespace tunefleet::selftest {
namespace {

constexpr std::chrono::seconds kLongestDiscovery(40);

std::string DistributionName() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  std::ifstream file("/etc/os-release");
  for (std::string line; std::getline(file, line);) {
    std::erase(line, '"');
    if (line.starts_with(kKey)) return line.substr(kKey.size());
  }
  return "Linux";
}

std::string PostgresVersion() try {
  return TidyName(
      RunAndCapture({.argv = {FindPostgres(std::nullopt) / "postgres", "--version"}}).output);
} catch (const Error& error) {
  return error.what();
}

std::vector<std::pair<std::string, std::string>> MachineFacts() {
  utsname system{};
  uname(&system);
  std::vector<std::pair<std::string, std::string>> facts = {
      {"system", fmt::format("{}, kernel {}, {}, glibc {}", DistributionName(), system.release,
                             system.machine, gnu_get_libc_version())},
      {"processor", CpuName(UsableCores())},
      {"user", geteuid() == 0 ? "root" : "not root"},
      {"database", PostgresVersion()}};
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING",
                           "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (const char* value = std::getenv(name)) facts.emplace_back(name, value);
  }
  return facts;
}

// A GPU node whose cards cannot be used must not pass on the strength of its CPU.
bool HasUnusableCards(const MissingBackend& missing) {
  if (missing.backend != "cuda" && missing.backend != "hip") return false;
  const auto says = [&](const char* text) {
    return missing.reason.find(text) != std::string::npos;
  };
  if (says("too old") || says("hipError")) return true;
  if (says("CUDA_ERROR_") && !says("CUDA_ERROR_NO_DEVICE")) return true;
  return !client::DiscoverInChild(missing.backend, client::DevicesFor::kLookups, kLongestDiscovery)
              .devices.empty();
}

void AddCards(const std::vector<Device>& devices, std::vector<TestedDevice>& cards) {
  for (const Device& device : devices) {
    if (OtherCompilerOf(device.toolkit).empty()) {
      cards.push_back({device});
      continue;
    }
    for (TestedDevice& card : cards) {
      if (card.device.uuid != device.uuid) continue;
      if (CanCompile(device, "triton")) {
        card.tritons.push_back(device.toolkit);
      } else {
        card.nvcc = device.toolkit;
      }
    }
  }
}

// CUDA shows a process only some of the MIG instances, so each is looked for by itself.
std::vector<TestedDevice> EachCardAlone() {
  std::istringstream entries(
      GetEnv("CUDA_VISIBLE_DEVICES")
          .value_or(RunAndCapture(
                        {.argv = {FindSiblingProgram("tunefleet-conformance"), "--nvidia-uuids"}},
                        {.timeout = kLongestDiscovery, .separate_errors = true})
                        .output));
  std::vector<std::future<Discovery>> listings;
  for (std::string entry; std::getline(entries, entry, ',');) {
    listings.push_back(std::async(std::launch::async, client::DiscoverInChild, "cuda",
                                  client::DevicesFor::kTuning, kLongestDiscovery, entry));
  }
  std::vector<TestedDevice> cards;
  for (std::future<Discovery>& listing : listings) AddCards(listing.get().devices, cards);
  int index = 0;
  for (TestedDevice& card : cards) {
    card.device.index = index++;
    card.is_shown_alone = true;
  }
  return cards;
}

Findings SurveyBackend(const std::string& backend) {
  Findings found;
  try {
    const Discovery discovery =
        client::DiscoverInChild(backend, client::DevicesFor::kTuning, kLongestDiscovery);
    AddCards(discovery.devices, found.devices);
    const auto is_mig = [](const Device& device) { return device.uuid.starts_with("MIG-"); };
    if (backend == "cuda" && std::ranges::any_of(discovery.devices, is_mig)) {
      if (auto cards = EachCardAlone(); !cards.empty()) found.devices = std::move(cards);
    }
    for (const MissingBackend& missing : discovery.missing) {
      found.absent.push_back({missing, HasUnusableCards(missing)});
    }
  } catch (const Error& error) {
    found.absent.push_back({{backend, error.what(), "check the installation of its driver"}, true});
  }
  return found;
}

bool MatchesAny(const std::vector<std::string>& patterns, const std::vector<std::string>& names) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return std::ranges::any_of(
               names, [&](const std::string& name) { return MatchesPattern(pattern, name); });
         });
}

// Another version of a compiler that is tested. A node may have a dozen, and all share the CPU.
bool IsFurtherCompiler(const Device& device, const std::vector<TestedDevice>& tested) {
  const std::string family = device.toolkit.substr(0, device.toolkit.find(' ') + 1);
  return device.is_host() && std::ranges::any_of(tested, [&](const TestedDevice& other) {
           return other.device.is_host() && other.device.toolkit.starts_with(family);
         });
}

}  // namespace

Findings SurveyMachine(const std::vector<std::string>& patterns) {
  std::vector<std::future<Findings>> surveys;
  for (const std::string& backend : BackendNames()) {
    surveys.push_back(std::async(std::launch::async, SurveyBackend, backend));
  }
  Findings all;
  all.machine = MachineFacts();
  for (std::future<Findings>& survey : surveys) {
    const Findings found = survey.get();
    for (const TestedDevice& tested : found.devices) {
      const Device& device = tested.device;
      const std::string kind = device.kind == DeviceKind::kGpu ? "gpu" : "cpu";
      if (patterns.empty() && IsFurtherCompiler(device, all.devices)) continue;
      if (MatchesAny(patterns, {device.name, device.toolkit, device.architecture, device.uuid,
                                device.backend, kind, LabelOf(device)})) {
        all.devices.push_back(tested);
      }
    }
    for (const AbsentBackend& absent : found.absent) {
      const std::string& backend = absent.missing.backend;
      if (MatchesAny(patterns, {backend, backend == kHostBackend ? "cpu" : "gpu"})) {
        all.absent.push_back(absent);
      }
    }
  }
  return all;
}

}  // namespace tunefleet::selftest
