#pragma once

// What a build takes from its node is kept as the searches that it made, not as the paths that it
// found. Repeating them shows a file that has changed, appeared or been shadowed, and it gives the
// same answer on a node that has the same files in other places.

#include <chrono>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::agent {

// A search path. Each is absolute, or "$NAME" for the folders in that variable, or kLoaderFolders.
using Folders = std::vector<std::string>;

// Where the system's loader looks last: the folders of ld.so.conf, and its own.
inline constexpr char kLoaderFolders[] = "ld.so.conf";

// The names that are looked for along each search path.
using FileSearches = std::map<Folders, std::set<std::string>>;

// The variables that compilers get. Nothing stands for those of this process.
using NodeVariables = std::optional<std::map<std::string, std::string>>;

// Changes whenever the file is written or replaced.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point change_time{};

  friend auto operator<=>(const FileStamp&, const FileStamp&) = default;
};

// Nothing unless it is a regular file.
[[nodiscard]] std::optional<FileStamp> StampOf(const std::string& path);

struct FoundFile {
  std::string path;
  FileStamp stamp;
};

// Looks along one search path. It remembers which folders exist, so do not keep it.
class FileFinder {
 public:
  FileFinder(const Folders& folders, const NodeVariables& variables);

  // Every file of that name, in order: #include_next reads more than the first.
  [[nodiscard]] std::vector<FoundFile> Find(const std::string& name);

  // The names under which a search gives `path`. If there are none, the path itself.
  [[nodiscard]] std::vector<std::string> NamesOf(const std::string& path) const;

 private:
  std::vector<std::string> folders_;                               // Each ends in a slash.
  std::map<std::string, std::vector<std::string>> having_folder_;  // By a name's own folder.
};

void MergeSearches(const FileSearches& more, FileSearches& searches);

// With `value` in place of the variable `name`, for a job that sets it.
[[nodiscard]] FileSearches WithVariable(const FileSearches& searches, const std::string& name,
                                        const std::string& value);

// Of all that the searches find now.
[[nodiscard]] std::vector<FileStamp> StampsOf(const FileSearches& searches);

// The pieces of `text` between any of `separators`, without the empty ones.
[[nodiscard]] std::vector<std::string> SplitAtAny(std::string_view text,
                                                  std::string_view separators);

// What follows any of `flags` among `words`: "-Ia", "-I a", or "-I" and then "a".
[[nodiscard]] std::vector<std::string> OperandsOf(const std::vector<std::string>& words,
                                                  const std::vector<std::string_view>& flags);

// Those that name a place on the node, rather than among the job's files.
[[nodiscard]] std::vector<std::string> OnlyAbsolute(std::vector<std::string> paths);

}  // namespace tunefleet::agent
