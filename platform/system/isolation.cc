#include "platform/system/isolation.h"

#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>

#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

// Names a file whose entries are a letter, for some letters a path, and a NUL.
constexpr char kIsolationVariable[] = "TUNEFLEET_ISOLATION";

}  // namespace

FileAccess AccessTo(const FileRules& rules, std::filesystem::path path) {
  for (;; path = path.parent_path()) {
    if (const auto rule = rules.find(path); rule != rules.end()) return rule->second;
    if (!path.has_relative_path()) return FileAccess::kNone;
  }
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
  FileRules needed;
  for (const auto& [path, access] : all) {
    const FileAccess around = AccessTo(needed, path);
    if (access == FileAccess::kNone ? around != access : around < access) needed[path] = access;
  }
  return needed;
}

void Isolation::HandTo(ProcessOptions& child, const std::filesystem::path& folder) const {
  if (!is_on()) return;
  std::string entries;
  const auto add = [&](char kind, const std::vector<std::filesystem::path>& paths) {
    for (const std::filesystem::path& path : paths) entries += kind + path.string() + '\0';
  };
  if (landlock) add('L', {""});
  if (namespaces) add('N', {""});
  add('r', readable);
  add('w', writable);
  add('h', hidden);
  const std::filesystem::path file = folder / "isolation";
  WriteFile(file, entries);
  child.environment[kIsolationVariable] = file;
}

Isolation Isolation::TakeFromParent() {
  Isolation isolation;
  const std::optional<std::string> file = GetEnv(kIsolationVariable);
  if (!file) return isolation;
  unsetenv(kIsolationVariable);  // NOLINT(concurrency-mt-unsafe): only one thread can be isolated.
  std::istringstream entries(ReadFile(*file));
  std::filesystem::remove(*file);
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry == "L") isolation.landlock = true;
    if (entry == "N") isolation.namespaces = true;
    if (entry.starts_with('r')) isolation.readable.emplace_back(entry.substr(1));
    if (entry.starts_with('w')) isolation.writable.emplace_back(entry.substr(1));
    if (entry.starts_with('h')) isolation.hidden.emplace_back(entry.substr(1));
  }
  return isolation;
}

}  // namespace tunefleet
