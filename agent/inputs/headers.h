#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// The node's folders that `options` add to a compiler's search path.
[[nodiscard]] Folders HeaderFoldersIn(const std::vector<std::string>& options);

// Those that GCC and Clang take from the environment.
[[nodiscard]] Folders HeaderVariables();

// The same and the usual ones, for a compiler that cannot be asked.
[[nodiscard]] Folders UsualHeaderFolders();

// Tells which of the node's headers a source depends on. It remembers what it has read in each
// file for as long as that stays the same. Not thread-safe.
class HeaderScanner {
 public:
  struct Source {
    std::string text{};
    std::vector<std::string> options{};
    Folders own_folders{};      // The job's, which come first.
    Folders named_folders{};    // The node's that the job names.
    Folders default_folders{};  // The compiler's.

    [[nodiscard]] Folders NodeFolders() const;
  };

  struct Reach {
    FileSearches searches;
    std::size_t text_hash = 0;  // Of the node's files that were found.
  };

  explicit HeaderScanner(NodeVariables variables = std::nullopt)
      : variables_(std::move(variables)) {}

  // For a compiler that does not say: all that any branch of the source could include.
  [[nodiscard]] Reach Follow(const Source& source);

  // For one that has listed the `paths` that it read, relative to `folder` if they are the job's.
  // They lack what it looked for in vain, which is added.
  [[nodiscard]] FileSearches Complete(const Source& source, const std::vector<std::string>& paths,
                                      const std::string& folder);

 private:
  struct Inclusions;
  class Walk;

  [[nodiscard]] static Inclusions Parse(const std::string& text);
  [[nodiscard]] std::shared_ptr<const Inclusions> Read(const FoundFile& file);

  NodeVariables variables_;
  std::map<FileStamp, std::shared_ptr<const Inclusions>> known_;
};

}  // namespace tunefleet::agent
