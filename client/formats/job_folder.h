#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::formats {

// Finds the files that a job file names. Paths that it gives are absolute.
class JobFolder {
 public:
  explicit JobFolder(const std::filesystem::path& job_file);

  // Without symbolic links. For a job that comes from a pipe, the working directory.
  [[nodiscard]] const std::filesystem::path& path() const { return folders_.front(); }

  [[nodiscard]] bool IsJobFile(const std::filesystem::path& file) const;

  // A path as the job writes it, split into a folder on this machine and what follows.
  struct Place {
    // As a path in which {name} is still a placeholder, and the folder's own braces are escaped.
    [[nodiscard]] std::string Pattern() const;

    std::filesystem::path folder;     // Without symbolic links, "." or "..". It may not exist.
    std::string rest;                 // The last name, or all from the first part that varies.
    std::string written_folder = {};  // What the job has before `rest`.
  };

  // Where the job file is a symbolic link, it looks beside the link and then beside its target.
  [[nodiscard]] Place Locate(std::string_view written) const;

  // The same for a path in which no character is special.
  [[nodiscard]] std::filesystem::path LocateExact(std::string_view written) const;

  // All that exists and matches, sorted. {name} and * match any characters but "/".
  [[nodiscard]] std::vector<std::filesystem::path> Match(std::string_view written) const;

  // Why `written` names no regular file, with the nearest name that does.
  [[nodiscard]] std::string DescribeMissing(std::string_view written) const;

 private:
  std::filesystem::path job_file_;
  std::vector<std::filesystem::path> folders_;
};

// `text` with each {name} made literal.
[[nodiscard]] std::string EscapePlaceholders(std::string_view text);

// What matches a pattern of glob(3), sorted, without "." and "..".
[[nodiscard]] std::vector<std::filesystem::path> GlobPaths(const std::string& pattern);

[[nodiscard]] bool IsRegularFile(const std::filesystem::path& path);
[[nodiscard]] bool IsFolder(const std::filesystem::path& path);

// True if `path` is `folder` or lies under it, going by their names.
[[nodiscard]] bool IsWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace tunefleet::formats
