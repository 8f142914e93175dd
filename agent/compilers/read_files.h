#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// With these, the compiler and the linker list on their standard output the files that they read.
[[nodiscard]] std::vector<std::string> FlagsToListFiles();

struct ListedFiles {
  std::vector<std::string> by_compiler;
  std::vector<std::string> by_linker;  // With other things that it printed.
};

[[nodiscard]] ListedFiles ParseListedFiles(std::string output);

// Where `program` looks for the headers of `language` by itself. Throws a MachineFailure if it is
// killed.
[[nodiscard]] Folders SystemHeaderFolders(const std::string& program, bool is_gcc,
                                          const std::string& language);

}  // namespace tunefleet::agent
