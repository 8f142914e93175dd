#include "agent/inputs/file_search.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <span>

#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

constexpr int kDeepestLoaderConfiguration = 4;

void ReadLoaderConfiguration(const std::filesystem::path& file, int depth, Folders& folders) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> words = SplitAtAny(line.substr(0, line.find('#')), " \t");
    if (words.size() == 1) folders.push_back(words[0]);
    if (words.size() != 2 || words[0] != "include" || depth == kDeepestLoaderConfiguration)
      continue;
    glob_t matches{};
    glob((file.parent_path() / words[1]).c_str(), 0, nullptr, &matches);
    for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
      ReadLoaderConfiguration(match, depth + 1, folders);
    }
    globfree(&matches);
  }
}

Folders ExpandFolder(const std::string& folder, const NodeVariables& variables) {
  if (folder == kLoaderFolders) {
    Folders folders;
    ReadLoaderConfiguration("/etc/ld.so.conf", 0, folders);
    folders.insert(folders.end(), {"/lib64", "/usr/lib64", "/lib", "/usr/lib"});
    return folders;
  }
  if (!folder.starts_with('$')) return {folder};
  const std::string name = folder.substr(1);
  if (!variables) return SplitAtAny(GetEnv(name.c_str()).value_or(""), ":");
  const auto value = variables->find(name);
  return value == variables->end() ? Folders() : SplitAtAny(value->second, ":");
}

}  // namespace

std::optional<FileStamp> StampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto since_epoch = std::chrono::seconds(status.st_ctim.tv_sec) +
                           std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return FileStamp{.device = status.st_dev,
                   .inode = status.st_ino,
                   .bytes = static_cast<std::uint64_t>(status.st_size),
                   .change_time = std::chrono::system_clock::time_point(since_epoch)};
}

FileFinder::FileFinder(const Folders& folders, const NodeVariables& variables) {
  for (const std::string& given : folders) {
    for (std::string& folder : OnlyAbsolute(ExpandFolder(given, variables))) {
      folder.erase(folder.find_last_not_of('/') + 1) += '/';
      if (std::ranges::count(folders_, folder) == 0) folders_.push_back(std::move(folder));
    }
  }
}

std::vector<FoundFile> FileFinder::Find(const std::string& name) {
  std::vector<FoundFile> found;
  const auto look_at = [&](const std::string& path) {
    if (const std::optional<FileStamp> stamp = StampOf(path)) found.push_back({path, *stamp});
  };
  if (name.starts_with('/')) {
    look_at(name);
    return found;
  }
  const auto [known, is_new] = having_folder_.try_emplace(name.substr(0, name.rfind('/') + 1));
  for (std::size_t i = 0; is_new && i < folders_.size(); ++i) {
    struct stat status{};
    if (stat((folders_[i] + known->first).c_str(), &status) == 0) {
      known->second.push_back(folders_[i]);
    }
  }
  for (const std::string& folder : known->second) look_at(folder + name);
  return found;
}

std::vector<std::string> FileFinder::NamesOf(const std::string& path) const {
  std::vector<std::string> names;
  for (const std::string& folder : folders_) {
    if (!path.starts_with(folder)) continue;
    names.push_back(path.substr(std::min(path.find_first_not_of('/', folder.size()), path.size())));
  }
  if (names.empty()) names.push_back(path);
  return names;
}

void MergeSearches(const FileSearches& more, FileSearches& searches) {
  for (const auto& [folders, names] : more) {
    if (!names.empty()) searches[folders].insert(names.begin(), names.end());
  }
}

FileSearches WithVariable(const FileSearches& searches, const std::string& name,
                          const std::string& value) {
  FileSearches changed;
  for (const auto& [folders, names] : searches) {
    Folders literal = folders;
    if (const auto place = std::ranges::find(literal, '$' + name); place != literal.end()) {
      const Folders given = OnlyAbsolute(SplitAtAny(value, ":"));
      literal.insert(literal.erase(place), given.begin(), given.end());
    }
    changed[literal].insert(names.begin(), names.end());
  }
  return changed;
}

std::vector<FileStamp> StampsOf(const FileSearches& searches) {
  std::vector<FileStamp> stamps;
  for (const auto& [folders, names] : searches) {
    FileFinder finder(folders, std::nullopt);
    for (const std::string& name : names) {
      for (const FoundFile& file : finder.Find(name)) stamps.push_back(file.stamp);
    }
  }
  return stamps;
}

std::vector<std::string> SplitAtAny(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::vector<std::string> OperandsOf(const std::vector<std::string>& words,
                                    const std::vector<std::string_view>& flags) {
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (const std::string_view flag : flags) {
      if (!words[i].starts_with(flag)) continue;
      const bool follows = words[i] == flag && i + 1 < words.size();
      std::string operand = follows ? words[i + 1] : words[i].substr(flag.size());
      operand.erase(0, operand.find_first_not_of(" =\""));
      operand.erase(operand.find_last_not_of(" \"") + 1);
      if (!operand.empty()) operands.push_back(std::move(operand));
    }
  }
  return operands;
}

std::vector<std::string> OnlyAbsolute(std::vector<std::string> paths) {
  std::erase_if(paths, [](const std::string& path) { return !path.starts_with('/'); });
  return paths;
}

}  // namespace tunefleet::agent
