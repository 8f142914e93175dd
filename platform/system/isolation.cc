#include "platform/system/isolation.h"

#include <sys/mman.h>

#include <algorithm>
#include <sstream>
#include <string>

#include "platform/system/file.h"

namespace tunefleet {
namespace {

// A file in memory, whose entries are a letter, for some letters a value, and a NUL.
constexpr int kIsolationFd = 5;
constexpr char kLastEntry[] = ".";

}  // namespace

FileAccess AccessTo(const FileRules& rules, std::filesystem::path path) {
  for (;; path = path.parent_path()) {
    if (const auto rule = rules.find(path); rule != rules.end()) return rule->second;
    if (!path.has_relative_path()) return FileAccess::kNone;
  }
}

std::vector<std::filesystem::path> HiddenIn(const FileRules& rules,
                                            const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> hidden;
  for (auto rule = rules.upper_bound(folder);
       rule != rules.end() && std::ranges::mismatch(folder, rule->first).in1 == folder.end();
       ++rule) {
    if (rule->second == FileAccess::kNone) hidden.push_back(rule->first);
  }
  return hidden;
}

FileRules Isolation::Rules() const {
  FileRules all;
  const auto add = [&](const std::vector<std::filesystem::path>& paths, FileAccess access) {
    for (const std::filesystem::path& path : paths) {
      std::error_code missing;
      const std::filesystem::path real = std::filesystem::canonical(path, missing);
      if (!missing) all[real] = access;
    }
  };
  add(readable, FileAccess::kRead);
  add(writable, FileAccess::kWrite);
  add(hidden, FileAccess::kNone);
  // A secret may be missing for a moment, or be a link that a file will replace.
  for (const std::filesystem::path& path : hidden) {
    std::error_code missing;
    const std::filesystem::path folder = std::filesystem::canonical(path.parent_path(), missing);
    if (!missing && path.has_filename() && AccessTo(all, folder) == FileAccess::kRead) {
      all[folder / path.filename()] = FileAccess::kNone;
    }
  }
  FileRules needed;
  for (const auto& [path, access] : all) {
    const FileAccess around = AccessTo(needed, path);
    if (access == FileAccess::kNone ? around != access : around < access) needed[path] = access;
  }
  return needed;
}

Fd Isolation::HandTo(ProcessOptions& child) const {
  std::string entries = 't' + std::to_string(tmp_bytes) + '\0';
  const auto add = [&](char kind, const std::vector<std::filesystem::path>& paths) {
    for (const std::filesystem::path& path : paths) entries += kind + path.string() + '\0';
  };
  if (landlock) add('L', {""});
  if (namespaces) add('N', {""});
  add('r', readable);
  add('w', writable);
  add('h', hidden);
  Fd file(memfd_create("isolation", MFD_CLOEXEC));
  if (!file) throw SystemError("cannot make a file in memory");
  WriteAll(file.get(), entries + kLastEntry);
  child.descriptors[kIsolationFd] = file.get();
  return file;
}

Isolation Isolation::TakeFromParent() {
  const Fd file(kIsolationFd);
  std::istringstream entries(ReadFile("/proc/self/fd/" + std::to_string(file.get())));
  Isolation isolation;
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry == kLastEntry) return isolation;
    if (entry == "L") isolation.landlock = true;
    if (entry == "N") isolation.namespaces = true;
    if (entry.starts_with('t')) isolation.tmp_bytes = std::stoull(entry.substr(1));
    if (entry.starts_with('r')) isolation.readable.emplace_back(entry.substr(1));
    if (entry.starts_with('w')) isolation.writable.emplace_back(entry.substr(1));
    if (entry.starts_with('h')) isolation.hidden.emplace_back(entry.substr(1));
  }
  throw Error(Error::Code::kInternal, "the rules of its confinement are cut short");
}

}  // namespace tunefleet
