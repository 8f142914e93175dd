#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/identity/placeholders.h"

namespace tunefleet {

// Where a walk finds files: a job's own tree, or the disk that the tree is gathered from. Paths are
// relative to its root, with no "." or "..".
class FileFinder {
 public:
  virtual ~FileFinder() = default;

  // The file's text after NormalizeText, valid as long as the finder. Null if there is none.
  [[nodiscard]] virtual const std::string* Find(const std::string& path) = 0;

  // The paths of the files that match, in any order.
  [[nodiscard]] virtual std::vector<std::string> Match(const PathPattern& pattern) = 0;
};

// "a/b" for "a/b/c.h", and "" for "c.h".
[[nodiscard]] std::string FolderOf(std::string_view path);

// Numbers a kernel's sources, and the headers that they include, in the order in which it meets
// them. Gathering and hashing both use it, so a job's hash covers all that was gathered.
class IncludeWalk {
 public:
  struct Link {
    std::string name;     // As the #include spells it.
    std::string variant;  // For a file that a path with placeholders found: VariantOf it.
    std::size_t file = 0;
  };

  struct File {
    std::string path;
    const std::string* text = nullptr;
    std::vector<Link> includes = {};  // Those that were found; the rest are the system's.
  };

  // A header is looked for beside the file that includes it, in `include_dirs`, and beside each of
  // `sources`. These may hold placeholders.
  IncludeWalk(FileFinder& finder, std::string language, std::vector<std::string> include_dirs,
              const std::vector<std::string>& sources);

  // Adds the files that `path` names or matches, ordered by variant. Empty if there are none.
  std::vector<Link> Add(const PathPattern& path);

  // Adds the file at `path`, in which braces are only text.
  void AddExact(const std::string& path);

  // Adds all that the files so far include, directly or not. Throws Error if that takes too long.
  void Follow();

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  [[nodiscard]] bool Contains(const std::string& path) const { return numbers_.contains(path); }

  // How many folders deep the highest folder lies that an include passed through on its way.
  [[nodiscard]] std::size_t least_depth() const { return least_depth_; }

 private:
  std::vector<Link> AddHeader(std::string_view name, const std::string& including_path);
  bool AddFile(const std::string& path, std::string variant, std::vector<Link>& links);

  FileFinder& finder_;
  std::string language_;
  std::vector<std::string> search_path_;
  std::vector<File> files_;
  std::map<std::string, std::size_t> numbers_;
  std::size_t followed_ = 0;
  std::size_t least_depth_ = std::numeric_limits<std::size_t>::max();
  std::int64_t lookups_ = 0;
};

}  // namespace tunefleet
