#include "platform/system/confinement.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

#include "platform/system/host.h"

namespace tunefleet {
namespace {

// Lowers `bytes` to the smallest number in a `file` from `group` up to the root.
void ApplyGroupLimits(const std::filesystem::path& mount, std::filesystem::path group,
                      const char* file, std::uint64_t& bytes) {
  for (;; group = group.parent_path()) {
    std::uint64_t limit = 0;
    if (std::ifstream(mount / group.relative_path() / file) >> limit)
      bytes = std::min(bytes, limit);
    if (!group.has_relative_path()) return;
  }
}

std::uint64_t UsableMemoryBytes() {
  auto bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) ApplyGroupLimits("/sys/fs/cgroup", group, "memory.max", bytes);
    if (line.find(":memory:") != std::string::npos) {
      ApplyGroupLimits("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", bytes);
    }
  }
  return bytes;
}

}  // namespace

std::uint64_t DefaultMemoryLimitBytes() { return UsableMemoryBytes() / 2; }
std::uint64_t DefaultMemoryBudgetBytes() { return UsableMemoryBytes() / 8 * 7; }

std::optional<std::string> Confinement::Variable(const std::string& name) const {
  if (!environment) return GetEnv(name.c_str());
  if (!environment->contains(name)) return std::nullopt;
  return environment->at(name);
}

Fd Confinement::ApplyTo(ProcessOptions& process, const std::filesystem::path& folder) const {
  process.environment["TMPDIR"] = folder;
  if (environment) {
    process.inherit_environment = false;
    process.environment.insert(environment->begin(), environment->end());
  }
  if (user || isolation.is_on()) process.environment.try_emplace("HOME", folder);
  process.user = user;
  process.limits.insert(limits.begin(), limits.end());
  process.limits[RLIMIT_CORE] = 0;
  process.no_new_privileges = no_new_privileges;
  Isolation own = isolation;
  own.writable.push_back(folder);
  own.tmp_bytes = memory_bytes;
  return own.HandTo(process);
}

}  // namespace tunefleet
