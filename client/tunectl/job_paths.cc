#include "client/tunectl/job_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/base/error.h"
#include "core/base/pattern.h"
#include "core/job/limits.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

namespace fs = std::filesystem;

// A broken job must still be found, to be reported, so this does not parse.
bool MentionsAnyOf(const fs::path& path, std::initializer_list<std::string_view> keys) {
  std::error_code unreadable;
  if (fs::file_size(path, unreadable) > kMaxJobFileBytes) return false;
  const std::string text = ReadFile(path);
  return std::ranges::any_of(keys, [&](auto key) { return text.find(key) != std::string::npos; });
}

std::vector<fs::path> JobFilesIn(const fs::path& folder) {
  std::vector<fs::path> found;
  std::vector<fs::path> t1_files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (HasJobExtension(path) && !entry->is_directory(error)) {
      const bool is_own_yaml = entry.depth() == 0 && !MatchesPattern("*.json", path.string());
      const bool is_named_as_job = is_own_yaml || path.stem() == "job";
      // What `tunectl schema` prints has every key of a job.
      if (!is_named_as_job && MentionsAnyOf(path, {"json-schema.org"})) continue;
      if (is_named_as_job || MentionsAnyOf(path, {"parameters:", "\"parameters\""})) {
        found.push_back(path);
      } else if (MentionsAnyOf(path, {"\"KernelSpecification\""})) {
        t1_files.push_back(path);
      }
    }
  }
  if (error) throw BadInput(fmt::format("cannot search {}: {}", folder.string(), error.message()));
  if (found.empty()) found = std::move(t1_files);
  if (found.empty()) {
    throw BadInput(fmt::format("{} has no job file (.yaml, .yml or .json)", folder.string()));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

bool HasJobExtension(const fs::path& path) {
  const std::string extension = path.extension();
  return MatchesPattern(".yaml", extension) || MatchesPattern(".yml", extension) ||
         MatchesPattern(".json", extension);
}

std::vector<fs::path> FindJobFiles(const std::vector<std::string>& arguments) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  std::error_code left_to_the_reader;
  for (const std::string& argument : arguments) {
    const bool is_folder = fs::is_directory(argument, left_to_the_reader);
    for (const fs::path& path :
         is_folder ? JobFilesIn(argument) : std::vector<fs::path>{argument}) {
      // Not by the canonical path: links to one file from two folders find different sources.
      if (seen.insert(fs::absolute(path, left_to_the_reader).lexically_normal()).second) {
        files.push_back(path);
      }
    }
  }
  return files;
}

fs::path FindJobFile(const std::string& argument) {
  const std::vector<fs::path> files = FindJobFiles({argument});
  if (files.size() == 1) return files.front();
  for (const fs::path& file : files) {
    if (file == fs::path(argument) / "job.yaml") return file;
  }
  std::string message = argument + " has several job files; name one:";
  for (const fs::path& file : files) message += "\n  " + file.string();
  throw BadInput(message);
}

}  // namespace tunefleet::client
