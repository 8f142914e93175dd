#include "platform/system/process_tree.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace tunefleet {
namespace {

// Processes come and go meanwhile, so no error counts.
std::vector<std::filesystem::path> EntriesOf(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

void AppendListedChildren(pid_t parent, std::vector<pid_t>& pids) {
  for (const auto& thread : EntriesOf(fmt::format("/proc/{}/task", parent))) {
    std::ifstream children(thread / "children");
    for (pid_t child = 0; children >> child;) pids.push_back(child);
  }
}

std::multimap<pid_t, pid_t> ScanChildren() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& process : EntriesOf("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    std::string stat;  // "PID (NAME) S PARENT ...", where the name may hold anything.
    if (pid == 0 || !std::getline(std::ifstream(process / "stat"), stat, '\0')) continue;
    const std::size_t parent = stat.rfind(')') + 4;
    if (parent < stat.size()) children.emplace(std::strtol(&stat[parent], nullptr, 10), pid);
  }
  return children;
}

// Adds what a process holds in a /tmp or /dev/shm that is in memory and is not ours, by device.
void AddFilesInMemory(pid_t pid, std::map<dev_t, std::uint64_t>& bytes) {
  for (const char* folder : {"/tmp", "/dev/shm"}) {
    const std::string path = fmt::format("/proc/{}/root{}", pid, folder);
    struct stat its{};
    struct stat ours{};
    struct statfs use{};
    stat(folder, &ours);
    if (stat(path.c_str(), &its) == 0 && its.st_dev != ours.st_dev &&
        statfs(path.c_str(), &use) == 0 && use.f_type == TMPFS_MAGIC) {
      bytes[its.st_dev] = (use.f_blocks - use.f_bfree) * use.f_bsize;
    }
  }
}

}  // namespace

std::vector<pid_t> Descendants(pid_t root) {
  // Not every system is built with these lists, but reading all of /proc is slow on a large node.
  static const bool listed = std::ifstream("/proc/thread-self/children").is_open();
  std::multimap<pid_t, pid_t> scanned;
  if (!listed) scanned = ScanChildren();

  std::vector<pid_t> pids = {root};
  for (std::size_t next = 0; next < pids.size(); ++next) {
    if (listed) AppendListedChildren(pids[next], pids);
    while (auto child = scanned.extract(pids[next])) pids.push_back(child.mapped());
  }
  pids.erase(pids.begin());
  return pids;
}

TreeState InspectDescendants(pid_t root) {
  TreeState state;
  std::uint64_t shared_bytes = 0;
  std::map<dev_t, std::uint64_t> files;
  for (const pid_t pid : Descendants(root)) {
    AddFilesInMemory(pid, files);
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:\tT") || line.starts_with("State:\tt")) state.stopped = true;
      const auto bytes = [&] {
        return std::strtoull(&line[line.find(':') + 1], nullptr, 10) << 10;
      };
      if (line.starts_with("RssAnon:") || line.starts_with("VmSwap:")) {
        state.resident_bytes += bytes();
      }
      if (line.starts_with("RssShmem:")) shared_bytes += bytes();
    }
  }
  std::uint64_t file_bytes = 0;
  for (const auto& [device, bytes] : files) file_bytes += bytes;
  state.resident_bytes += std::max(shared_bytes, file_bytes);  // Mapped files are in both.
  return state;
}

}  // namespace tunefleet
