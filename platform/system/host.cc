#include "platform/system/host.h"

#include <pwd.h>
#include <sched.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "platform/system/fd.h"

namespace tunefleet {
namespace {

std::filesystem::path UserHome() {
  if (auto home = GetEnv("HOME")) return *home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr) return entry.pw_dir;
  throw Error(Error::Code::kFailedPrecondition, "this user has no home folder; set TUNEFLEET_HOME");
}

// The smallest CPU quota from our control group (version 2) up to the root, in whole cores.
std::int64_t QuotaCores() {
  std::ifstream groups("/proc/self/cgroup");
  std::filesystem::path group = "/";
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  std::int64_t cores = INT_MAX;
  for (;; group = group.parent_path()) {
    std::ifstream limit("/sys/fs/cgroup" / group.relative_path() / "cpu.max");
    std::int64_t quota_us = 0;
    std::int64_t period_us = 0;
    if (limit >> quota_us >> period_us && period_us > 0) {
      cores = std::min(cores, (quota_us + period_us - 1) / period_us);
    }
    if (!group.has_relative_path()) return cores;
  }
}

bool IsProgram(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::string> GetEnv(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::filesystem::path TunefleetHome() {
  if (auto home = GetEnv("TUNEFLEET_HOME")) return std::filesystem::absolute(*home);
  return std::filesystem::absolute(UserHome() / ".local/share/tunefleet");
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), name.size()) != 0) throw SystemError("cannot read the host name");
  return name.data();
}

int UsableCores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::max<std::int64_t>(1, std::min(cores, QuotaCores())));
}

std::string RandomId() {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) throw SystemError("cannot get random bytes");
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string id;
  for (const unsigned char byte : bytes) id += {kDigits[byte >> 4], kDigits[byte & 15]};
  return id;
}

std::optional<std::filesystem::path> FindOnPath(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    return IsProgram(name) ? std::optional(std::filesystem::absolute(name)) : std::nullopt;
  }
  std::istringstream folders(GetEnv("PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto candidate = std::filesystem::path(folder) / name;
    if (!folder.empty() && IsProgram(candidate)) return std::filesystem::absolute(candidate);
  }
  return std::nullopt;
}

std::filesystem::path ExecutablePath() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::filesystem::path FindSiblingProgram(std::string_view name) {
  const std::filesystem::path folder = ExecutablePath().parent_path();
  for (const auto& candidate : {folder / name, folder.parent_path() / "bin" / name}) {
    if (IsProgram(candidate)) return candidate;
  }
  if (auto found = FindOnPath(name)) return *found;
  throw Error(Error::Code::kFailedPrecondition,
              "cannot find " + std::string(name) + " in " + folder.string() + " or on PATH");
}

}  // namespace tunefleet
