#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/inputs/file_search.h"
#include "platform/system/process.h"

namespace tunefleet::agent {

// With these, the compiler and the linker list on their standard output the files that they read.
[[nodiscard]] std::vector<std::string> FlagsToListFiles();

struct ListedFiles {
  std::vector<std::string> by_compiler;
  std::vector<std::string> by_linker;  // With other things that it printed.
};

[[nodiscard]] ListedFiles ParseListedFiles(std::string output);

// Where a compiler looks for headers by itself. `query` has it preprocess nothing, with -v. Throws
// a MachineFailure if it is killed.
[[nodiscard]] Folders SystemHeaderFolders(ProcessOptions query);

}  // namespace tunefleet::agent
