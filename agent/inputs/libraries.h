#pragma once

#include <string>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// What a linker looks for, given the `words` of its command. `read` are the node's files that it
// is known to have read, and show where its own folders are.
[[nodiscard]] FileSearches LinkerSearches(const std::vector<std::string>& words,
                                          const std::vector<std::string>& read);

// The libraries that the program or library at `path` asks the loader for. Nothing for any other
// file. Folders within `own_folder` are left out, unless that is empty.
[[nodiscard]] FileSearches LoaderSearches(const std::string& path,
                                          const std::string& own_folder = {});

// Adds the libraries that those which the loader is asked for ask for in turn, and so on.
void FollowLoaderSearches(FileSearches& searches, const NodeVariables& variables);

[[nodiscard]] bool IsLoaderSearch(const Folders& folders);

struct Import {
  std::string name;
  bool linked;  // The linker found it in a library.
};

// The symbols that the shared library `image` cannot do without. Nothing if it has no table of
// them.
[[nodiscard]] std::optional<std::vector<Import>> ImportsOf(std::string_view image);

}  // namespace tunefleet::agent
