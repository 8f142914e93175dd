#include "client/selftest/selftest.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <future>
#include <map>
#include <optional>
#include <stop_token>

#include "client/local/local_server.h"
#include "client/selftest/conformance.h"
#include "client/selftest/job_checks.h"
#include "client/selftest/survey.h"
#include "core/base/pattern.h"
#include "platform/system/file.h"
#include "platform/system/host.h"
#include "platform/system/signals.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::selftest {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostServers = 16;
constexpr int kMostCompileJobs = 4;

// Ours that describe the machine. All others may lead to the user's server, data or secrets.
constexpr const char* kKeptVariables[] = {"TUNEFLEET_POSTGRES_BIN", "TUNEFLEET_LOCK_DIR",
                                          "TUNEFLEET_NVIDIA_PATH",  "TUNEFLEET_CUDA_*",
                                          "TUNEFLEET_PYTHON",       "TUNEFLEET_DOUBLE_*"};

constexpr std::pair<const char*, std::string (JobChecks::*)()> kJobChecks[] = {
    {"planted_faults", &JobChecks::PlantedFaults},
    {"hang", &JobChecks::Hang},
    {"illegal_access", &JobChecks::IllegalAccess},
    {"gemm", &JobChecks::Gemm},
    {"lookup", &JobChecks::Lookup}};

// Has this process and its children keep all their files in `home`.
void IsolateIn(const std::filesystem::path& home) {
  std::vector<std::string> dropped;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::string_view(*entry).find('='));
    const auto keeps = [&](const char* pattern) { return MatchesPattern(pattern, name); };
    if (name.starts_with("TUNEFLEET_") && std::ranges::none_of(kKeptVariables, keeps)) {
      dropped.push_back(name);
    }
  }
  for (const std::string& name : dropped) unsetenv(name.c_str());
  setenv("TUNEFLEET_HOME", home.c_str(), 1);
  setenv("TUNEFLEET_CACHE_DIR", (home / "cache").c_str(), 1);  // Equal cards share compilations.
  setenv("XDG_CACHE_HOME", (home / "cache").c_str(), 1);
  client::KeepCachesIn(home);
}

// The Devices that are one piece of hardware. They are tested in turn, so that none disturbs
// another, through a server that has no other hardware: a job cannot choose among equal cards.
using Hardware = std::vector<TestedDevice*>;

std::vector<Hardware> GroupByHardware(std::vector<TestedDevice>& devices) {
  // The CPU, which takes longest, sorts first.
  std::map<std::string, Hardware> by_uuid;
  for (TestedDevice& tested : devices) by_uuid[tested.device.uuid].push_back(&tested);
  std::vector<Hardware> groups;
  groups.reserve(by_uuid.size());
  for (auto& [uuid, hardware] : by_uuid) groups.push_back(std::move(hardware));
  return groups;
}

class HardwareTest {
 public:
  HardwareTest(const Options& options, std::filesystem::path folder, std::stop_token stop)
      : options_(options), folder_(std::move(folder)), stop_(std::move(stop)) {}

  void Run(const Hardware& hardware) const {
    // Before there is an agent, whose workers may keep a card in exclusive mode to themselves.
    for (TestedDevice* tested : hardware) {
      Record(*tested, Try("conformance",
                          [&] { return CheckConformance(*tested, FolderOf(*tested), stop_); }));
    }
    std::optional<OwnServer> server;
    const Check start = Try("server", [&] {
      server.emplace(folder_ / "home", *hardware.front(), std::min(UsableCores(), kMostCompileJobs),
                     stop_);
      server->AwaitReady();
      return "a server, its database and an agent started";
    });
    for (TestedDevice* tested : hardware) {
      Record(*tested, start);
      if (!start.ok) continue;
      JobChecks jobs(*server, *tested, FolderOf(*tested));
      for (const auto& check : kJobChecks) {
        Record(*tested, Try(check.first, [&] { return std::invoke(check.second, jobs); }));
      }
      for (const std::string& toolkit : tested->tritons) {
        Record(*tested, Try("triton", [&] { return jobs.WithTriton(toolkit); }));
      }
      if (tested->nvcc.empty()) continue;
      Record(*tested, Try("nvcc", [&] { return jobs.WithNvcc(tested->nvcc); }));
    }
  }

 private:
  [[nodiscard]] std::filesystem::path FolderOf(const TestedDevice& tested) const {
    auto folder = folder_ / fmt::format("{}{}", tested.device.backend, tested.device.index);
    MakePrivateFolder(folder);
    return folder;
  }

  // `check` returns what it saw, or throws what is wrong.
  [[nodiscard]] Check Try(const std::string& name,
                          const std::function<std::string()>& check) const {
    if (stop_.stop_requested()) return {name, false, "not run: the time was up"};
    const Clock::time_point start = Clock::now();
    try {
      return {name, true, check(), Clock::now() - start};
    } catch (const std::exception& error) {
      const std::string late =
          fmt::format("stopped when the {} s of --timeout were up\n", options_.time_limit.count());
      return {name, false, (stop_.stop_requested() ? late : "") + error.what(),
              Clock::now() - start};
    }
  }

  void Record(TestedDevice& tested, const Check& check) const {
    if (!stop_.stop_requested()) options_.on_check(tested.device, check);
    tested.checks.push_back(check);
  }

  const Options& options_;
  std::filesystem::path folder_;
  std::stop_token stop_;
};

void TestAll(const std::vector<Hardware>& all, const Options& options,
             const std::filesystem::path& folder, const std::stop_token& stop) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < all.size(); i = next++) {
      HardwareTest(options, folder / std::to_string(i), stop).Run(all[i]);
    }
  };
  std::vector<std::future<void>> workers(std::clamp(UsableCores(), 2, kMostServers));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
}

// Returns the signal that has stopped the tests, if one has.
std::optional<int> TestUntil(Deadline deadline, Findings& findings, const Options& options,
                             const std::filesystem::path& folder) {
  const StopSignals signals;
  std::stop_source stop;
  std::future<void> tests = std::async(std::launch::async, [&] {
    TestAll(GroupByHardware(findings.devices), options, folder, stop.get_token());
  });
  while (tests.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (Clock::now() > deadline || signals.WaitUntil(Clock::now())) stop.request_stop();
  }
  tests.get();
  return signals.WaitUntil(Clock::now());
}

}  // namespace

Findings RunSelftest(const Options& options) {
  const Clock::time_point start = Clock::now();
  std::optional<TempDir> folder(std::in_place, "tunefleet-selftest");
  folder->RemoveEvenIfKilled();
  IsolateIn(folder->path());
  Findings findings = SurveyMachine(options.device_patterns);
  const std::optional<int> signal =
      TestUntil(start + options.time_limit, findings, options, folder->path());
  folder.reset();
  if (signal) {
    std::signal(*signal, SIG_DFL);  // A shell starts its background jobs with SIGINT ignored.
    std::raise(*signal);
  }
  findings.time = Clock::now() - start;
  return findings;
}

}  // namespace tunefleet::selftest
